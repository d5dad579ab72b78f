import { type Fork, treeOf } from '../../../model/cascade/plan-tree.js';
import type { Cause } from '../../../model/explanation.js';
import { kindOf, movesWorkloads } from '../../../model/kinds.js';
import type { Ledger } from '../../../model/ledger.js';
import type { Entry } from '../../../model/lists.js';
import { describePlan } from '../../../model/plan-summary.js';
import type { Reason } from '../../../model/reasons.js';
import { addressOf, addressOnHub, type Reference, toReference } from '../../../model/reference.js';
import type { Summary } from '../../../model/summary.js';
import { isDeletion, isOpen, type Teardown } from '../../../model/teardown.js';
import { isWorkload } from '../../../reconcile/eviction/choice.js';
import type { Flow, PlanView, TreeNode } from '../schemas/views.js';
import { type Listings, planListings } from './listings.js';
import { certainOf, risksOf } from './losses.js';

const [TARGETS_SHOWN, SIBLINGS_SHOWN, NODES_SHOWN] = [8, 8, 300];
/** These hold a deletion up only because something else does. */
const SYMPTOMS: Reason[] = ['WaitingForDependents', 'HeldByUnmoor', 'ApprovalNeeded', 'Paused'];

export function planViewOf(
  teardown: Teardown,
  listings: Listings,
  record?: { summary: Summary; ledger: Ledger },
): PlanView {
  const { plan, clusters } = teardown;
  const [foreseen, cautions] = risksOf(teardown, listings, record?.summary);
  return {
    summary: plan.summary ? describePlan(plan.summary) : [],
    certain: certainOf(teardown, listings),
    foreseen,
    listings: [...planListings(teardown, listings), ...cautions],
    // A roll moves the same objects out and back, once for each cluster.
    flow: clusters ? undefined : flowOf(teardown, record?.ledger.items('left') ?? []),
    tree: isDeletion(teardown) ? cascadeOf(teardown) : undefined,
    clusters,
  };
}

/** Where each object runs once it has moved: what was seen, or else the forecast. */
function flowOf(teardown: Teardown, left: Reference[]): Flow | undefined {
  const { plan, receipt, target } = teardown;
  const { returnsMember } = kindOf(teardown);
  const moved = new Map(receipt.moved.map((entry) => [addressOf(entry), entry]));
  const settled = new Set([...left, ...receipt.kept, ...receipt.deleted].map(addressOnHub));
  const due = plan.move.filter((entry) => !settled.has(addressOnHub(entry)));
  const all = new Map([...due.map((entry) => [addressOf(entry), entry] as const), ...moved]);
  const stays = new Set(left.map(addressOnHub));
  const taken = [...receipt.deleted, ...(teardown.endedAt ? [] : plan.delete)].filter(
    (it) => it.cluster && isWorkload(it),
  );
  const removed = new Set(taken.map(addressOnHub).filter((it) => !stays.has(it))).size;
  if (all.size + removed === 0 || !movesWorkloads(teardown) || isDeletion(teardown)) return undefined;
  const targets = new Map<string, Flow['to'][number]>();
  const clustersOf = ({ to = [], candidates }: Entry): string[] => [
    ...to.map(({ cluster }) => cluster),
    ...(candidates ? ['where the hub chooses'] : []),
  ];
  for (const [address, entry] of all) {
    for (const cluster of returnsMember ? [target.name] : clustersOf(entry)) {
      const own = targets.get(cluster) ?? { cluster, planned: 0, moved: 0 };
      targets.set(cluster, { cluster, planned: own.planned + 1, moved: own.moved + Number(moved.has(address)) });
    }
  }
  const to = [...targets.values()].sort((a, b) => b.planned - a.planned);
  const others = to.splice(TARGETS_SHOWN);
  const total = (key: 'planned' | 'moved'): number => others.reduce((sum, it) => sum + it[key], 0);
  return {
    from: returnsMember ? 'the other clusters' : target.name.replaceAll(',', ', '),
    planned: all.size,
    moved: moved.size,
    removed,
    staying: new Set([...plan.keep, ...left].map(addressOnHub)).size,
    ready: (isOpen(teardown) && teardown.steps.find(({ state }) => state === 'running')?.progress?.ready) || 0,
    to: [
      ...to.sort((a, b) => a.cluster.localeCompare(b.cluster)),
      ...(others.length > 0
        ? [{ cluster: `${others.length} more`, planned: total('planned'), moved: total('moved') }]
        : []),
    ],
  };
}

function cascadeOf({ plan, receipt, blockers }: Teardown): TreeNode[] {
  const [deleted, kept] = [new Set(receipt.deleted.map(addressOf)), new Set(plan.keep)];
  const causes = new Map(
    blockers.filter(({ reason }) => !SYMPTOMS.includes(reason)).map((it) => [addressOf(it.object), it]),
  );
  function nodesOf(fork: Fork, depth: number): TreeNode[] {
    if (!('entry' in fork)) return [{ depth, text: `and ${fork.more} more of kind ${fork.kind}` }];
    const { entry } = fork;
    const [below, cause] = [fork.below.flatMap((it) => nodesOf(it, depth + 1)), causes.get(addressOf(entry))];
    const own = kept.has(entry) ? 'kept' : deleted.has(addressOf(entry)) ? 'deleted' : 'planned';
    const state = below.some((it) => it.state === 'cause') ? 'waiting' : cause ? 'cause' : own;
    return [{ depth, object: toReference(entry), text: cause?.message ?? entry.reason, state }, ...below];
  }
  const forks = treeOf([...plan.delete, ...plan.keep], SIBLINGS_SHOWN, (entry) => causes.has(addressOf(entry)));
  const nodes = forks.flatMap((fork) => nodesOf(fork, 0));
  const more = nodes.length - NODES_SHOWN;
  return more > 0
    ? [...nodes.slice(0, NODES_SHOWN), { depth: 0, text: `and ${more} more rows: see the lists` }]
    : nodes;
}

/** The chain of `why`. A link with nothing below it is a root cause. */
export function chainOf(causes: Cause[], remedyOf: (cause: Cause) => Pick<TreeNode, 'advice' | 'line'>): TreeNode[] {
  return causes.map((cause, index) => {
    const { object, message: text, depth } = cause;
    const isLeaf = (causes[index + 1]?.depth ?? 0) <= depth;
    return isLeaf
      ? { depth, object, text, state: 'cause', ...remedyOf(cause) }
      : { depth, object, text, state: 'waiting' };
  });
}
