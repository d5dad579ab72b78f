import type { PartialObject } from '../../../kube/objects.js';
import { valueAt } from '../../../model/succession/sites.js';
import type { Revision } from '../../../reconcile/adapter/succession.js';
import { withLabels } from '../../../reconcile/succession/foresight.js';
import { type Binding, placementSchema } from '../api/binding.js';
import type { Cluster } from '../api/cluster.js';
import { POLICY_IDS } from '../api/names.js';
import { allowedBy } from '../api/placement.js';
import type { HubSnapshot } from '../api/snapshot.js';

/** On a binding whose scheduling unmoor has suspended while it edits the binding's policy. */
export const EDITING = 'unmoor.io/editing';

/** Finds the policy that has claimed a binding. */
export function policyFinder<P extends PartialObject>(policies: P[]): (binding: PartialObject) => P | undefined {
  const idOf = ({ metadata }: PartialObject): string | undefined =>
    POLICY_IDS.map((label) => metadata.labels[label]).find(Boolean);
  const propagating = policies.filter((it) => it.kind.endsWith('PropagationPolicy') && idOf(it));
  const byId = new Map(propagating.map((policy) => [idOf(policy), policy]));
  return (binding) => byId.get(idOf(binding));
}

/** The hub as it would be after some edits. */
export class Revised {
  readonly successor?: Cluster;
  readonly policyOf: (binding: Binding) => PartialObject | undefined;

  constructor(
    readonly snapshot: HubSnapshot,
    { policies, labels }: Revision,
  ) {
    const successor = snapshot.cluster(snapshot.successor ?? '');
    this.successor = successor && withLabels(successor, labels);
    this.policyOf = policyFinder(policies);
  }

  isSuspended({ metadata }: Binding): boolean {
    return metadata.labels[EDITING] === this.snapshot.name;
  }

  bindingOf(binding: Binding): Binding {
    const placement = placementSchema.safeParse(valueAt(this.policyOf(binding), '/spec/placement')).data;
    return placement ? { ...binding, spec: { ...binding.spec, placement } } : binding;
  }

  /** The clusters that have it, and would no longer be allowed to. */
  dropsOf(binding: Binding): string[] {
    const { clusters, successor } = this.snapshot;
    const after = clusters.map((it) => (it.metadata.name === successor ? (this.successor ?? it) : it));
    const [now, then] = [allowedBy(binding, clusters), allowedBy(this.bindingOf(binding), after)];
    return binding.spec.clusters.map(({ name }) => name).filter((name) => now.has(name) && !then.has(name));
  }
}
