import type { Reference } from '../../../model/reference.js';
import { isContainer, isCustom, type Role, roleOf } from '../../../model/roles.js';
import { CORDON } from '../../claim.js';
import { KEPT_BY_REQUEST } from '../../member/leftovers.js';
import { operatorAccounts } from '../manifest.js';
import { type Binding, bindingIdOf, includes, keyOf, type Task, templateOf } from './binding.js';
import { type Cluster, isLiving } from './cluster.js';
import { type Hold, holdOn } from './hold.js';
import { tolerates } from './placement.js';
import type { Work } from './work.js';

/** A binding that names the leaving cluster, and so its copy there. */
export interface Copy {
  binding: Binding;
  template: Reference;
  role: Role;
  work?: Work;
  /** Its own placement has it there. */
  scheduled: boolean;
  /** A workload there depends on it. */
  required: boolean;
  hold?: Hold;
  /** Somebody else's eviction from the cluster. */
  foreignTask?: Task;
  /** The scheduler would put it back in spite of the cordon, so its hold has to outlast the cluster. */
  returns: boolean;
  /** Why the copy runs on without the hub, if it does. */
  keep?: string;
}

/** The hub at one moment, as it bears on one leaving cluster. */
export class Site {
  readonly copies: Copy[];
  private readonly operators: Set<string>;
  private readonly clustersByName: Map<string, Cluster>;
  private readonly bindingsByKey: Map<string, Binding>;
  private readonly bindingsById: Map<string | undefined, Binding>;

  constructor(
    readonly name: string,
    readonly clusters: Cluster[],
    readonly bindings: Binding[],
    readonly works: Work[],
    private readonly keepWorkloads: boolean,
    /** This cluster, and the others that are leaving. */
    readonly leaving: ReadonlySet<string> = new Set([name]),
    placedBefore: Reference[] = [],
  ) {
    this.clustersByName = new Map(clusters.map((cluster) => [cluster.metadata.name, cluster]));
    this.bindingsByKey = new Map(bindings.map((binding) => [keyOf(binding.metadata), binding]));
    this.bindingsById = new Map(bindings.map((binding) => [bindingIdOf(binding), binding]));
    this.operators = operatorAccounts(
      works.flatMap(({ manifests }) => manifests),
      placedBefore,
    );
    const worksByBinding = new Map(works.map((work) => [this.bindingOf(work), work]));
    this.copies = bindings
      .flatMap((binding) => this.copyOf(binding, worksByBinding.get(binding)))
      .sort((a, b) => (keyOf(a.binding.metadata) < keyOf(b.binding.metadata) ? -1 : 1));
  }

  cluster(name: string): Cluster | undefined {
    return this.clustersByName.get(name);
  }

  /** Whether a copy there counts as a replacement. */
  isHost(name: string): boolean {
    return isLiving(this.cluster(name)) && !this.leaving.has(name);
  }

  get hosts(): Cluster[] {
    return this.clusters.filter(({ metadata }) => this.isHost(metadata.name));
  }

  binding(reference: { namespace?: string; name: string }): Binding | undefined {
    return this.bindingsByKey.get(keyOf(reference));
  }

  /** A recreated binding has a new id, but takes over the Work by its name. */
  bindingOf({ bindingId, bindingKey }: Work): Binding | undefined {
    return (bindingId ? this.bindingsById.get(bindingId) : undefined) ?? this.bindingsByKey.get(bindingKey ?? '');
  }

  /** Why a Work's objects stay in the member, if they do. */
  reasonToKeep(work: Work): string | undefined {
    if (work.origin === 'plumbing') return undefined;
    if (this.keepWorkloads) return KEPT_BY_REQUEST;
    // On a container, the flag is unmoor's way of taking the decision away from Karmada.
    const flagged = work.preserves && !work.manifests.some(({ object }) => isContainer(object));
    return flagged || this.bindingOf(work)?.spec.preserveResourcesOnDeletion
      ? 'preserveResourcesOnDeletion'
      : undefined;
  }

  private copyOf(binding: Binding, work?: Work): Copy[] {
    const { spec } = binding;
    const hold = holdOn(binding, this.name);
    const foreignTask = spec.gracefulEvictionTasks.find(
      (task) => task.fromCluster === this.name && task !== hold?.task,
    );
    const scheduled = includes(spec.clusters, this.name);
    const required = spec.requiredBy.some(({ clusters }) => includes(clusters, this.name));
    if (!scheduled && !required && !hold && !foreignTask) return [];
    const template = templateOf(binding);
    const operates = !isCustom(template) && this.operators.has(work?.manifests[0]?.account ?? '');
    const role = operates ? 'operator' : roleOf(template, spec.replicas > 0 || spec.components.length > 0);
    const keep = work ? this.reasonToKeep(work) : this.keepWorkloads ? KEPT_BY_REQUEST : undefined;
    return [
      {
        binding,
        template,
        role,
        work,
        scheduled,
        required,
        hold,
        foreignTask,
        returns: tolerates(binding, CORDON),
        keep,
      },
    ];
  }
}

export function hasLeft({ scheduled, required, foreignTask, hold, returns, work }: Copy): boolean {
  return !scheduled && !required && !foreignTask && (!hold || (returns && !work));
}

/** It has no placement of its own there: it only follows the workloads that need it. */
export function isDependency({ scheduled, hold }: Copy): boolean {
  return !scheduled && hold?.copies === undefined;
}
