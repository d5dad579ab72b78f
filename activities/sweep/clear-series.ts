import { messageOf } from '../../model/refusal.js';
import { sum } from '../metrics/gone.js';
import { watchRestart } from '../metrics/restart.js';
import { decideRestart } from '../metrics/restart.js';
import { metricsSourcesOf } from '../metrics/sources.js';
import type { SweepPass } from './pass.js';
import { RESTART, restartRisk } from './plan.js';
import { seriesOfGoneClusters } from './search.js';

/** Reports the series of clusters that are gone by now. If the approved plan says so, it restarts the controller, once. */
export async function clearSeries(pass: SweepPass): Promise<boolean> {
  const { ledger, facts, options, session, target } = pass;
  if (!(options.metricsUrls[0] ?? options.prometheusUrl ?? options.controller)) return pass.skip();
  const sources = await metricsSourcesOf(session.deps.kubeconfigs, pass.hubId, options);
  const object = restartRisk(options)?.object ?? target;

  if (facts.restart) {
    const {
      restart,
      intent,
      waitingFor = '',
      outcome,
    } = await watchRestart(sources, facts.restart, options.stuckAfterMs);
    facts.restart = restart;
    if (!outcome) {
      if (intent) pass.intents.push(intent);
      const remedy = "Look at the Deployment's Pods. After --stuck-after, the sweep ends without waiting for it.";
      pass.wait({ object, reason: 'ControllerRestarting', message: waitingFor, remedy, imminent: true });
      return false;
    }
    ledger.put('receipt.warnings', { object, ...outcome });
  }

  const { series, warnings, restartWouldHelp } = await seriesOfGoneClusters(await session.context(), sources);
  if (!facts.restart && restartWouldHelp && ledger.items('damage.plan').some(({ reason }) => reason === RESTART)) {
    facts.restart = await decideRestart(sources).catch((error: unknown) => {
      const message = `it was not restarted: ${messageOf(error)}`;
      return void ledger.put('receipt.warnings', { object, reason: 'RestartFailed', message });
    });
    if (facts.restart) return false;
  }

  for (const stale of sum([...series.values()].flat())) ledger.put('receipt.staleSeries', stale);
  for (const message of warnings)
    ledger.put('receipt.warnings', { object: target, reason: 'MetricsUnreachable', message });
  for (const orphan of pass.sweep.delete ? pass.unfinished : []) {
    if (series.has(orphan.object.name) || warnings.length > 0) pass.leave(orphan, 'its series were not seen to go');
    else pass.update(orphan, { state: 'removed' });
  }
  return true;
}
