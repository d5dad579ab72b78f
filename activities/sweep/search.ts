import type { Ledger } from '../../model/ledger.js';
import type { Risk, StaleSeries } from '../../model/lists.js';
import { describe, toReference } from '../../model/reference.js';
import { kept, type Orphan } from '../../model/sweep-orphans.js';
import type { SweepContext } from '../../reconcile/orphans/scan.js';
import { findGoneSeries, type GoneSeries } from '../metrics/gone.js';
import type { MetricsSources } from '../metrics/sources.js';
import { findOrphans, type Search } from './find.js';
import { sparingProtected } from './protected.js';
import { type OptIn, optIn } from './standing.js';

export function seriesOfGoneClusters({ hub, signal }: SweepContext, sources: MetricsSources): Promise<GoneSeries> {
  const existing = async (): Promise<string[]> => (await hub.clusters()).map(({ metadata }) => metadata.name);
  return findGoneSeries(sources, { labels: hub.layout.seriesLabels, existing, signal });
}

/** All that a sweep finds, each with what `--delete` would do about it. Read-only. */
export async function search(context: SweepContext, sources: MetricsSources, choice: OptIn): Promise<Search> {
  const found = await findOrphans(context);
  const { series, warnings, restartWouldHelp } = await seriesOfGoneClusters(context, sources);
  const cluster = (name: string): Orphan['object'] => ({ ...context.hub.clusterKind, name, uid: '' });
  const stale = [...series].map(([name, all]): Orphan => {
    const orphan = {
      object: cluster(name),
      reason: 'StaleSeries',
      message: describeSeries(all),
      action: 'restart',
    } as const;
    if (!restartWouldHelp) return kept(orphan, 'restarting the controller would not clear them');
    return sources.options.restartController ? orphan : kept(orphan, 'only --restart-controller clears them');
  });
  const object = { apiVersion: 'v1', kind: 'Namespace', name: 'kube-system', uid: context.hubId };
  const unreachable = warnings.map((message): Risk => ({ object, reason: 'MetricsUnreachable', message }));
  return {
    ...found,
    orphans: [
      ...withDeadClusters(await optIn(context, await sparingProtected(found.orphans, context), choice), context),
      ...stale,
    ],
    unchecked: [...found.unchecked, ...unreachable],
  };
}

function describeSeries(all: StaleSeries[]): string {
  const metrics = [...new Set(all.map(({ metric }) => metric))].sort().join(', ');
  return `it is gone, but ${all.reduce((sum, { count }) => sum + count, 0)} series name it: ${metrics}`.slice(0, 500);
}

/** The unjoin of a dead cluster adopts its marks and ends its Works, which nothing else could finish. */
function withDeadClusters(orphans: Orphan[], { hub }: SweepContext): Orphan[] {
  const dead = orphans.filter(({ reason, action }) => reason === 'ClusterDead' && action === 'unjoin');
  return orphans.map((orphan) => {
    const isPartOf = ({ object }: Orphan): boolean =>
      orphan.target?.uid === object.uid || orphan.object.namespace === hub.namespaceOf(object.name);
    const whole = orphan.action === 'none' ? undefined : dead.find(isPartOf);
    return whole ? { ...orphan, action: 'unjoin', target: whole.object, standing: whole.standing } : orphan;
  });
}

const VERBS: Record<Orphan['action'], string> = {
  delete: 'deleted',
  unjoin: 'unjoined',
  'roll-back': 'rolled back',
  repair: 'repaired',
  restart: 'cleared by restarting the controller',
  none: 'kept',
};

/** What is wrong with it and what will be done, in a line. */
export function fateOf({ message, action, object, target = object, keptBecause, standing }: Orphan): string {
  const whose =
    target.uid === object.uid
      ? 'it is'
      : action === 'roll-back'
        ? `the unjoin of ${target.name} is`
        : `${describe(target)} is`;
  const under = standing ? `, under ${standing.owner}'s standing approval` : '';
  return action === 'none' ? `${message}; kept, as ${keptBecause}` : `${message}; ${whose} ${VERBS[action]}${under}`;
}

/** Fills the plan's lists from the orphans. */
export function drawPlan(ledger: Ledger): void {
  for (const list of ['plan.delete', 'plan.keep'] as const) ledger.clear(list);
  for (const entry of ledger.items('passedOver')) ledger.put('plan.keep', entry);
  for (const orphan of ledger.items('orphans').filter(({ state }) => state !== 'left')) {
    ledger.put(orphan.action === 'none' ? 'plan.keep' : 'plan.delete', { ...orphan.object, reason: fateOf(orphan) });
    for (const object of orphan.action === 'delete' ? (orphan.takes ?? []) : [])
      ledger.put('plan.delete', { ...toReference(object), reason: `it goes with ${describe(orphan.object)}` });
  }
}
