import { Context } from '@temporalio/activity';
import { kindOf } from '../../model/kinds.js';
import type { Restart } from '../../model/metrics-options.js';
import type { Reference } from '../../model/reference.js';
import { messageOf } from '../../model/refusal.js';
import type { MemberPass } from '../../reconcile/adapter/contract.js';
import { findNamesake } from '../../reconcile/cluster/target.js';
import { referenceToController } from '../metrics/controller.js';
import { findGoneSeries, sum } from '../metrics/gone.js';
import { decideRestart, watchRestart } from '../metrics/restart.js';
import { retrying } from '../metrics/scrape.js';
import { type MetricsSources, metricsSourcesOf } from '../metrics/sources.js';

const ROLLOUT_PAUSE_MS = 500;
const WRITE_GRACE_MS = 60_000;
const NEXT_SCRAPE_MS = 30_000;

/**
 * Reports the series that still name the cluster, or a batch's clusters. If asked to, it restarts the controller that
 * holds them, and looks again. An endpoint that is down, or a restart that fails, is a warning and holds nothing up.
 */
export async function clearMetrics(pass: MemberPass): Promise<boolean> {
  const { ledger, facts, options, summary } = pass;
  const isBatch = kindOf(summary).scope === 'roster';
  const isOneOfMany = summary.request.batch !== undefined && !summary.request.successor;
  const targets = isBatch ? ledger.sorted('items').map(({ target }) => target) : [pass.target];
  const [first = pass.target] = targets;
  // Its series are the new cluster's now.
  const hasNamesake = !isBatch && (await findNamesake(pass)) !== undefined;
  const sources = await metricsSourcesOf(pass.session.deps.kubeconfigs, summary.request.hub.id, options);
  const controller = options.controller ? referenceToController(options.controller) : first;
  if (facts.restart && !(await isRestartOver(pass, sources, facts.restart, controller, hasNamesake))) return false;
  if (!pass.isFresh()) return false;

  ledger.clear('receipt.staleSeries');
  if (hasNamesake) return facts.restart?.begun ?? pass.skip();
  const { series, warnings, restartWouldHelp } = await findGoneSeries(sources, {
    labels: pass.hub.layout.seriesLabels,
    // One of a batch's teardowns would keep the next from its turn.
    settleMs: isOneOfMany ? 0 : NEXT_SCRAPE_MS,
    signal: Context.current().cancellationSignal,
    among: targets.map(({ name }) => name),
    existing: async () => (await pass.hub.api.list(first, { metadataOnly: true })).map(({ metadata }) => metadata.name),
  });
  for (const stale of sum([...series.values()].flat())) ledger.put('receipt.staleSeries', stale);

  // A batch restarts it once, when all of its teardowns have ended.
  if (options.restartController && restartWouldHelp && !facts.restart && !isOneOfMany) {
    facts.restart = await retrying({}, () => decideRestart(sources)).catch((error: unknown) => {
      const message = `it was not restarted: ${messageOf(error)}`;
      return void ledger.put('receipt.warnings', { object: controller, reason: 'RestartFailed', message });
    });
    if (facts.restart) return false;
  }
  for (const message of warnings)
    ledger.put('receipt.warnings', { object: first, reason: 'MetricsUnreachable', message });
  return true;
}

async function isRestartOver(
  pass: MemberPass,
  sources: MetricsSources,
  decided: Restart,
  object: Reference,
  hasNamesake: boolean,
): Promise<boolean> {
  // A worker that was away for longer than the limit still gets to make the write.
  const inGrace = !decided.begun && pass.session.waitTracker.ageOf('restart') < WRITE_GRACE_MS;
  const limitMs = inGrace ? Infinity : pass.options.stuckAfterMs;
  const { restart, intent, waitingFor, outcome } = await watchRestart(sources, decided, limitMs);
  pass.facts.restart = restart;
  if (intent && hasNamesake) return true;
  if (outcome) {
    const refusal = !restart.begun && pass.ledger.items('blockers').find(({ reason }) => reason === 'WriteRefused');
    const message = refusal ? `${outcome.message} (${refusal.message})` : outcome.message;
    pass.ledger.put('receipt.warnings', { object, reason: outcome.reason, message });
    return true;
  }
  if (intent) pass.intents.push(intent);
  const remedy = "Look at the Deployment's Pods. After --stuck-after, the teardown ends without waiting for it.";
  pass.wait({ object, reason: 'ControllerRestarting', message: waitingFor ?? '', remedy });
  pass.pauseMs = ROLLOUT_PAUSE_MS;
  return false;
}
