import { isActive, type RollCluster } from './clusters.js';

/** `LABEL`, or `LABEL=V1,V2`. */
export const ORDER_BY = /^([\w./-]+)(?:=([\w.-]+(?:,[\w.-]+)*))?$/;
const UNLABELLED = 'no label';

/** The listed values first, then the others by name, and last the clusters without the label. Ties keep their order. */
export function inStages<T>(
  clusters: T[],
  labelsOf: (it: T) => Record<string, string>,
  orderBy = '',
): [T, string | undefined][] {
  const [, label, listed = ''] = ORDER_BY.exec(orderBy) ?? [];
  if (!label) return clusters.map((cluster) => [cluster, undefined]);
  const stageOf = (cluster: T): string =>
    (Object.hasOwn(labelsOf(cluster), label) && labelsOf(cluster)[label]) || UNLABELLED;
  const others = clusters.map(stageOf).filter((stage) => stage !== UNLABELLED);
  const stages = new Set([
    ...listed.split(','),
    ...others.sort(new Intl.Collator('en', { numeric: true }).compare),
    UNLABELLED,
  ]);
  return [...stages].flatMap((stage) =>
    clusters.filter((it) => stageOf(it) === stage).map((it): [T, string] => [it, stage]),
  );
}

/**
 * Whether the clusters that are under way let the next begin. Only one is drained or restored at a time, so that each
 * plan sees where the last one's workloads went: it is the maintenance that overlaps.
 */
export function letsNextBegin(clusters: RollCluster[], next: RollCluster, approveAfter?: string): boolean {
  const active = clusters.filter(isActive);
  if (clusters.some(({ phase }) => phase === 'failed')) return false;
  const isCheckpoint = ({ order }: RollCluster): boolean =>
    order < Number(approveAfter) && next.order >= Number(approveAfter);
  return active.every(
    (it) => ['maintenance', 'returning'].includes(it.phase) && it.stage === next.stage && !isCheckpoint(it),
  );
}

/** What has ended before the next cluster, if --approve-after wants a person to look at it. */
export function checkpointBefore(
  clusters: RollCluster[],
  next: RollCluster,
  approveAfter?: string,
): string | undefined {
  if (approveAfter !== 'stage')
    return next.order >= Number(approveAfter)
      ? `the first ${approveAfter === '1' ? 'cluster' : `${approveAfter} clusters`}`
      : undefined;
  const last = clusters.findLast(({ order, stage }) => order < next.order && stage !== next.stage);
  return last && `the stage ${last.stage}`;
}
