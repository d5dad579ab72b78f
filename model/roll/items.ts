import { teardownId } from '../digest.js';
import { Ledger } from '../ledger.js';
import type { TeardownRequest } from '../request.js';
import type { Summary } from '../summary.js';
import { present, type Teardown } from '../teardown.js';
import { newSummary } from '../transitions.js';
import type { RollCluster } from './clusters.js';

export type RollStep = 'drain' | 'uncordon';

export function idOf({ request }: Summary, kind: RollStep, { target }: RollCluster): string {
  return teardownId(kind, request.hub.id, target);
}

/** Tells this try of a cluster from every other teardown that has had the id. */
export function turnOf({ startedAt }: Summary, { turn }: RollCluster): string {
  return `${startedAt}/${turn}`;
}

export function requestFor(roll: Summary, kind: RollStep, cluster: RollCluster): TeardownRequest {
  const { each: _each, options, ...common } = roll.request;
  const { leave: _leave, movableOnly: _movableOnly, stopFirst: _stopFirst, ...rest } = options;
  const { target, memberKubeconfig, restores } = cluster;
  return {
    ...common,
    target,
    memberKubeconfig,
    approve: [],
    proceed: true,
    batch: {
      id: roll.id,
      leaving: [],
      turn: turnOf(roll, cluster),
      ...(options.movableOnly && { approve: common.approve }),
    },
    options: kind === 'drain' ? options : { ...rest, restore: restores, requireApproval: [] },
  };
}

/** One for each cluster: its latest teardown, or until it has one, its part of the plan. */
export function itemsOfRoll(roll: Summary, ledger: Ledger, begun: Teardown[], limit: number): Teardown[] {
  return ledger.sorted('roll').map((cluster): Teardown => {
    const { target, phase } = cluster;
    const latest = begun.find((it) => it.target.uid === target.uid);
    if (latest) return { ...latest, phase };
    const own = new Ledger();
    for (const risk of ledger.items('plan.risks'))
      if ((risk.object.cluster ?? risk.object.name) === target.name) own.put('plan.risks', risk);
    const summary = newSummary(
      idOf(roll, 'drain', cluster),
      'drain',
      requestFor(roll, 'drain', cluster),
      roll.startedAt,
    );
    const {
      plan: { summary: _summary, ...plan },
      ...planned
    } = present(summary, own, limit);
    return { ...planned, plan, state: 'planned', phase };
  });
}
