// The edits of the users' policies, and of the successor's labels and taints.
import { type KubeObject, referenceTo } from '../../kube/objects.js';
import type { JsonPatch } from '../../model/lists.js';
import { changesIn, isSame, narrow, type Site, wide, widening, withSites } from '../../model/succession/sites.js';
import { isStopping } from '../../model/summary.js';
import type { MemberCluster } from '../../reconcile/adapter/facts.js';
import { RESERVATION_KEY, type Revision } from '../../reconcile/adapter/succession.js';
import type { Taint } from '../../reconcile/adapter/taints.js';
import { findTarget, isIntact } from '../../reconcile/cluster/target.js';
import { editOrAwait, patchOf } from '../../reconcile/succession/edit.js';
import { managerOf } from '../../reconcile/writers/managers.js';
import { isContested, makeEdit } from '../../reconcile/writers/reverts.js';
import type { ReplacePass } from './pass.js';

export interface PolicyEdit {
  policy: KubeObject;
  sites: Site[];
}
/** Null takes a label off. */
export type LabelEdits = Record<string, string | null>;

const POLL_MS = 1000;

export function editsAmong(policies: KubeObject[], sitesOf: (policy: KubeObject) => Site[]): PolicyEdit[] {
  return policies.map((policy) => ({ policy, sites: sitesOf(policy) })).filter(({ sites }) => sites.length > 0);
}

export function widenings({ hub, record }: ReplacePass, policies: KubeObject[]): PolicyEdit[] {
  return editsAmong(policies, (policy) => widening(policy, hub.succession.lists, record));
}

/** A selector that was rewritten to take two values gets its first form back. */
export function narrowings({ hub, record, ledger }: ReplacePass, policies: KubeObject[]): PolicyEdit[] {
  return editsAmong(policies, (policy) =>
    changesIn(policy, hub.succession.lists, ({ path, value }) => {
      const before = ledger.find('sites', { object: referenceTo(policy), path, before: undefined })?.before;
      return narrow(isSame(wide(before, record), value) ? before : value, record);
    }),
  );
}

export function lackedLabels({ record }: ReplacePass, { metadata }: MemberCluster): Record<string, string> {
  return Object.fromEntries(Object.entries(record.labels).filter(([key]) => !(key in metadata.labels)));
}

export const labelPath = (key: string): string => `/metadata/labels/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`;

export function labelPatch({ metadata }: MemberCluster, labels: LabelEdits): JsonPatch {
  if (Object.keys(metadata.labels).length === 0) return [{ op: 'add', path: '/metadata/labels', value: labels }];
  return Object.entries(labels).map(([key, value]) =>
    value === null ? { op: 'remove', path: labelPath(key) } : { op: 'add', path: labelPath(key), value },
  );
}

export function revisionOf(edits: PolicyEdit[], successor: MemberCluster | undefined, labels: LabelEdits): Revision {
  const after = Object.entries({ ...successor?.metadata.labels, ...labels });
  return {
    policies: edits.map(({ policy, sites }) => withSites(policy, sites)),
    labels: Object.fromEntries(after.filter((label): label is [string, string] => label[1] !== null)),
  };
}

/** Takes the edits one step on. Done when none is left to make, and the hub goes by those that have been. */
export async function revise(pass: ReplacePass, edits: PolicyEdit[], labels: LabelEdits = {}): Promise<boolean> {
  const [{ succession }, successor] = [pass.hub, await pass.findSuccessor()];
  const pending = new Set(edits.map(({ policy }) => policy));
  const standing = (await pass.policies()).filter((policy) => !pending.has(policy));
  const isSettled = await succession.settle(pass, standing);
  const writes = [
    ...edits.map(({ policy, sites }) => [policy, patchOf(policy, sites)] as const),
    ...(successor && Object.keys(labels).length > 0 ? [[successor, labelPatch(successor, labels)] as const] : []),
  ];
  pass.pauseMs = POLL_MS;
  if (writes.length === 0) return isSettled;

  const revision = revisionOf(edits, successor, labels);
  if (!pass.acceptsOutage(await succession.risksOf(pass, revision), 'Move it by hand, or change its policy'))
    return false;
  if (!(await succession.prepare(pass, revision))) return false;
  if (writes.every(([object]) => managerOf(object)) || pass.isFresh())
    for (const [object, patch] of writes) editOrAwait(pass, object, patch);
  return false;
}

export const reservationOf = ({ target }: ReplacePass): Taint => ({
  key: RESERVATION_KEY,
  value: target.name,
  effect: 'NoSchedule',
});

/**
 * While policies allow both clusters, the scheduler would start in either whatever runs in the other. A taint keeps it
 * from those that are to be reserved, and moves name their target. True once the taints are as wanted.
 */
export async function reserve(pass: ReplacePass, wanted: { old: boolean; successor: boolean }): Promise<boolean> {
  if (!pass.hub.succession.reserves) return true;
  const [own, old] = [reservationOf(pass), await findTarget(pass)];
  // It is lifted for the soak, which is no revert.
  const edit = { code: `Reservation ${isStopping(pass.summary)}`, name: 'the taint that reserves it', field: 'taints' };
  const isAsWanted = (cluster: MemberCluster | undefined, isWanted: boolean): boolean => {
    const others = cluster?.taints.filter(({ key, value }) => key !== own.key || value !== own.value) ?? [];
    if (!cluster || !isIntact(cluster) || others.length < cluster.taints.length === isWanted) return true;
    if (!isWanted) pass.patch(cluster, { spec: { taints: others.length > 0 ? others : null } });
    else if (!isContested(pass, cluster, edit)) makeEdit(pass, cluster, edit, { spec: { taints: [...others, own] } });
    return false;
  };
  return [isAsWanted(old, wanted.old), isAsWanted(await pass.findSuccessor(), wanted.successor)].every(Boolean);
}

export const [BOTH, NEITHER] = [
  { old: true, successor: true },
  { old: false, successor: false },
];
