// The drain and the uncordon of one of a roll's clusters.
import type { TeardownRecord } from '../../history/read.js';
import { groupKind, type Reference } from '../../model/reference.js';
import type { TeardownRequest } from '../../model/request.js';
import type { RollCluster } from '../../model/roll/clusters.js';
import { idOf, requestFor, type RollStep, turnOf } from '../../model/roll/items.js';
import { isPassing } from '../../model/severity.js';
import type { GateObject } from '../../model/teardown.js';
import { approvalsBy, followChild } from '../child.js';
import { type Approvals, signatureOf } from '../supervisor.js';
import type { RollPass } from './pass.js';

const RETURNS = ['Restored', 'Uncordoned'];

/** The same object of the hub's may be at risk in each cluster. */
export function inMemberOf<T extends Reference>({ target }: RollCluster, object: T): T {
  return groupKind(object) === groupKind(target) ? object : { ...object, cluster: object.cluster ?? target.name };
}

export function shownInRoll(cluster: RollCluster, teardown: string, damage: GateObject): GateObject {
  return { ...inMemberOf(cluster, damage), teardown };
}

export function runChild(
  pass: RollPass,
  kind: RollStep,
  cluster: RollCluster,
  calledOff: boolean,
): ReturnType<typeof followChild> {
  const { summary, ledger } = pass;
  const item = { id: idOf(summary, kind, cluster), target: cluster.target };
  const begin = (last?: TeardownRecord): TeardownRequest => {
    for (const earlier of ledger.items('items'))
      if (earlier.target.uid === item.target.uid) ledger.drop('items', earlier);
    const { id, turn } = last?.summary.request.batch ?? {};
    const isRetry = last && kind === 'drain' && id === summary.id && turn?.startsWith(summary.startedAt);
    return { ...requestFor(summary, kind, cluster), ...(isRetry && handedOnBy(last)) };
  };
  const [turn, approvals] = [turnOf(summary, cluster), approvalsFor(pass, kind, cluster, item.id)];
  const onStuck = (): void => void pass.stuck.add(cluster.target.name);
  return followChild(pass, { item, kind, turn, approvals, begin, onStuck }, calledOff);
}

/** What a drain that did not complete has moved stays moved, and has to be restored with the rest. */
function handedOnBy({ summary, runId }: TeardownRecord): Pick<TeardownRequest, 'interrupted' | 'left'> {
  const { request, left, ended } = summary;
  return { left, ...(ended?.as !== 'completed' && { interrupted: [...(request.interrupted ?? []), runId] }) };
}

function approvalsFor(pass: RollPass, kind: RollStep, cluster: RollCluster, id: string): Approvals {
  const { damage: tracker, summary } = pass;
  const planned = (damage: GateObject): GateObject => shownInRoll(cluster, idOf(summary, 'drain', cluster), damage);
  return approvalsBy(pass, {
    // The cluster may have been back in service since an earlier try was answered.
    shown: (gate, damage) =>
      gate === 'plan'
        ? planned(damage)
        : shownInRoll(cluster, cluster.turn > 1 ? `${id}, try ${cluster.turn}` : id, damage),
    implied(gate, damage) {
      // Putting the cluster back is what the roll's plan was approved for.
      if (gate === 'plan') return RETURNS.includes(damage.reason) ? signatureOf(summary, 'plan') : undefined;
      // A person who approves the plan approves the passing losses that it shows. An answer in advance has not seen them.
      const signer =
        kind === 'drain' && gate === 'outage' && isPassing(damage)
          ? tracker.signerOf('plan', planned(damage))
          : undefined;
      return signer && 'inAdvance' in signer && !signer.inAdvance ? signer : undefined;
    },
  });
}
