import { addressOf, type Reference } from '../../../model/reference.js';
import { isContainer, isCustom, type Role, roleOf } from '../../../model/roles.js';
import { operatorAccounts } from '../../../reconcile/adapter/manifest.js';
import { Choice, type Wishes } from '../../../reconcile/eviction/choice.js';
import type { Seen } from '../../../reconcile/evidence/sightings.js';
import { Memo } from '../../../reconcile/memo.js';
import { type Hold, holdOn, stoppingFrom } from '../eviction/hold.js';
import { type Binding, bindingIdOf, dependenciesAmong, includes, keyOf, type Task, templateOf } from './binding.js';
import { type Cluster, isLiving } from './cluster.js';
import { CORDON } from './names.js';
import { candidatesFor, tolerates } from './placement.js';
import { type Handing, handingOf } from './successor.js';
import { keptByMark, type Work } from './work.js';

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
  /** It was chosen to run on there, and nothing that moves needs it, so no replacement is waited for. */
  onlyStays: boolean;
  /** --stop-first matches it, or its stop has begun. */
  stopFirst: boolean;
  /** Its scheduling is suspended until it has stopped there. */
  stopping: boolean;
}

/** The hub at one moment, as it bears on one leaving cluster. */
export class HubSnapshot {
  readonly copies: Copy[];
  readonly choice: Choice;
  /** The clusters in which a copy counts as a replacement. */
  readonly hosts: Cluster[];
  readonly successor?: string;
  private readonly handings = new Map<Binding, Handing | undefined>();
  private readonly sighted = new Map<string, Seen>();
  private readonly candidates = new Map<Binding, Cluster[]>();
  private readonly memos = new Memo<unknown>();
  private readonly operators: Set<string>;
  private readonly clustersByName: Map<string, Cluster>;
  private readonly bindingsByKey: Map<string, Binding>;
  private readonly bindingsById: Map<string | undefined, Binding>;

  constructor(
    readonly name: string,
    readonly clusters: Cluster[],
    readonly bindings: Binding[],
    readonly works: Work[],
    wishes: Wishes,
    /** This cluster, and the others that are leaving. */
    readonly leaving: ReadonlySet<string> = new Set([name]),
    placedBefore: Reference[] = [],
  ) {
    this.successor = wishes.successor;
    this.clustersByName = new Map(clusters.map((cluster) => [cluster.metadata.name, cluster]));
    this.hosts = clusters.filter(({ metadata }) => this.isHost(metadata.name));
    this.bindingsByKey = new Map(bindings.map((binding) => [keyOf(binding.metadata), binding]));
    this.bindingsById = new Map(bindings.map((binding) => [bindingIdOf(binding), binding]));
    this.operators = operatorAccounts(
      works.flatMap(({ manifests }) => manifests),
      placedBefore,
    );
    this.choice = new Choice(
      { ...wishes, keptBefore: [...keptByMark(works), ...(wishes.keptBefore ?? [])] },
      // What is being deleted can no longer be chosen.
      works.filter((it) => it.origin !== 'plumbing' && !it.metadata.deletionTimestamp).flatMap((it) => it.manifests),
      () => dependenciesAmong(bindings),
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
    return this.isLiving(name) && !this.leaving.has(name);
  }

  isLiving(name: string): boolean {
    return isLiving(this.cluster(name));
  }

  /** The hosts that pass the scheduler's filters. */
  candidatesFor(binding: Binding): Cluster[] {
    const candidates =
      this.candidates.get(binding) ??
      this.handingOf(binding)?.candidates ??
      candidatesFor(binding, this.hosts, this.name);
    this.candidates.set(binding, candidates);
    return candidates;
  }

  /** Set if the successor takes the leaving cluster's place in it. */
  handingOf(binding: Binding): Handing | undefined {
    if (this.successor !== undefined && !this.handings.has(binding))
      this.handings.set(binding, handingOf(binding, this.clusters, this.hosts, this.name, this.successor));
    return this.handings.get(binding);
  }

  /** What this pass has read of a copy in its member, if anything. */
  seen(cluster: string, template: Reference): Seen {
    return (this.sighted.size > 0 && this.sighted.get(addressOf({ ...template, cluster }))) || {};
  }

  noteSeen(cluster: string, template: Reference, seen: Seen): void {
    if (seen === this.seen(cluster, template)) return;
    this.sighted.set(addressOf({ ...template, cluster }), seen);
    this.memos.clear();
  }

  /** A pass asks the same of a copy many times. The answer holds until more is seen. */
  memo<T>(question: unknown, { binding }: Copy, answer: () => T): T {
    return this.memos.get(binding, question, answer) as T;
  }

  binding(reference: { namespace?: string; name: string }): Binding | undefined {
    return this.bindingsByKey.get(keyOf(reference));
  }

  /** A recreated binding has a new id, but takes over the Work by its name. */
  bindingOf({ bindingId, bindingKey }: Work): Binding | undefined {
    return (bindingId ? this.bindingsById.get(bindingId) : undefined) ?? this.bindingsByKey.get(bindingKey ?? '');
  }

  /** Why the operator has chosen to keep a Work's objects, if so. Karmada can only leave all of them or none. */
  reasonChosen({ manifests }: Work): string | undefined {
    return manifests.map(({ object }) => this.choice.reasonToKeep(object)).find(Boolean);
  }

  /** Why a Work's objects stay in the member, if they do. */
  reasonToKeep(work: Work): string | undefined {
    if (work.origin === 'plumbing') return undefined;
    const chosen = this.reasonChosen(work);
    if (chosen) return chosen;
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
    const stopping = stoppingFrom(binding) === this.name;
    if (!scheduled && !required && !hold && !foreignTask && !stopping) return [];
    const template = templateOf(binding);
    const operates = !isCustom(template) && this.operators.has(work?.manifests[0]?.account ?? '');
    const role = operates ? 'operator' : roleOf(template, spec.replicas > 0 || spec.components.length > 0);
    const keep = work ? this.reasonToKeep(work) : this.choice.reasonToKeep(template);
    const matches = work?.manifests.some((manifest) => this.choice.stopsFirst(manifest)) === true;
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
        onlyStays: this.choice.onlyStays(template),
        stopFirst: matches || stopping || hold?.stopped === true,
        stopping,
      },
    ];
  }
}

export function hasLeft({ scheduled, required, foreignTask, hold, returns, work, stopping }: Copy): boolean {
  return !scheduled && !required && !foreignTask && !stopping && (!hold || (returns && !work && !hold.stopped));
}

/** It has no placement of its own there: it only follows the workloads that need it. */
export function isDependency({ scheduled, hold }: Copy): boolean {
  return !scheduled && hold?.copies === undefined;
}
