import { isDeleting, keyOf } from '../runtime/objects.js';
import { WorkQueue } from '../runtime/work-queue.js';
import { conditionIn, hasFailed, hasReportedDiff, isAvailable, observe } from './conditions.js';
import type { Hub } from './hub.js';
import { type Binding, BUDGET, type Budget, type Eviction, type Placement } from './kinds.js';
import { scaled, typeOf } from './policy.js';

type Verdict = [outcome: 'invalid' | 'blocked' | 'allowed', message: string];

/** Stands in for the eviction controller. It judges each eviction once, and deletes the binding with no replacement. */
export function startEvictionController(hub: Hub): void {
  const queue = new WorkQueue('eviction', async (key) => {
    const eviction = hub.evictions.get(key);
    if (!eviction || conditionIn(eviction.status, 'Valid')) return;
    const [outcome, message] = await execute(hub, eviction);
    const report = (draft: Eviction): void => {
      const note = (type: string, holds: boolean, reason: string, text: string): void =>
        observe((draft.status ??= {}), draft, type, holds, `ClusterResourcePlacementEviction${reason}`, text);
      if (outcome === 'invalid') return note('Valid', false, 'Invalid', message);
      note('Valid', true, 'Valid', 'Eviction is valid');
      note('Executed', outcome === 'allowed', outcome === 'allowed' ? 'Executed' : 'NotExecuted', message);
    };
    await hub.evictions.amend(eviction, report, 'status');
  });
  hub.evictions.onChange(({ metadata }) => queue.add(keyOf(metadata)));
}

async function execute(hub: Hub, { spec: { placementName: name, clusterName } }: Eviction): Promise<Verdict> {
  const budget = (await hub.api.get({ ...BUDGET, name })) as Budget | undefined;
  const placement = hub.placements.get(keyOf({ name }));
  if (!placement) return ['invalid', 'Failed to find ClusterResourcePlacement of that name'];
  if (isDeleting(placement)) return ['invalid', 'Found deleting ClusterResourcePlacement'];
  if (typeOf(placement) === 'PickFixed')
    return ['invalid', 'Found ClusterResourcePlacement with PickFixed placement type'];
  const bindings = hub.bindingsOf(keyOf({ name }));
  const [binding, another] = bindings.filter(({ spec }) => spec.targetCluster === clusterName);
  if (!binding) return ['invalid', 'Failed to find scheduler decision for that cluster'];
  if (another) return ['invalid', 'Found more than one scheduler decision for that cluster'];

  if (isDeleting(binding)) return ['allowed', 'Eviction is allowed, the resources are already being removed'];
  if (!binding.spec.resourceSnapshotName)
    return ['blocked', 'Eviction is blocked, placement has not propagated resources yet'];
  const verdict: Verdict =
    hasFailed(binding) || hasReportedDiff(binding)
      ? ['allowed', 'Eviction is allowed, placement has failed or only reports diffs']
      : consult(budget, placement, bindings);
  if (verdict[0] === 'allowed') await hub.bindings.clusterScoped.delete(binding);
  return verdict;
}

function consult(budget: Budget | undefined, placement: Placement, bindings: Binding[]): Verdict {
  if (!budget) return ['allowed', `Eviction is allowed, no ${BUDGET.kind} specified`];
  const { minAvailable, maxUnavailable } = budget.spec;
  if (typeOf(placement) === 'PickAll' && (maxUnavailable !== undefined || typeof minAvailable === 'string'))
    return ['blocked', `Eviction is blocked by misconfigured ${BUDGET.kind}: PickAll needs a whole minAvailable`];

  const wanted = placement.spec.policy?.numberOfClusters ?? 0;
  const available = bindings.filter(isAvailable).length;
  const allowed =
    maxUnavailable !== undefined
      ? bindings.length - available < scaled(maxUnavailable, wanted)
      : minAvailable !== undefined && available > scaled(minAvailable, wanted);
  const outcome = allowed ? 'allowed' : 'blocked';
  const counts = `availablePlacements: ${available}, totalPlacements: ${bindings.length}`;
  return [outcome, `Eviction is ${outcome} by specified ${BUDGET.kind}, ${counts}`];
}
