import { setImmediate } from 'node:timers/promises';
import { z } from 'zod';
import type { KubeClient } from '../../../kube/client.js';
import { hasCode } from '../../../kube/errors.js';
import { DEPLOYMENT, DISRUPTION_BUDGET, referenceTo, STATEFUL_SET, stringMap } from '../../../kube/objects.js';
import { type Budget, budgetSchema, podsRequired } from '../../../model/budget.js';
import { describe, type Reference } from '../../../model/reference.js';
import { selects } from '../../../model/selector.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import type { MemberView } from '../../../reconcile/member/view.js';
import { Recent } from '../../../reconcile/memo.js';
import { type Binding, isDivided, reportFrom, targetsOf } from '../api/binding.js';
import type { Copy, HubSnapshot } from '../api/snapshot.js';
import { isServing } from './old-copy.js';

interface NamedBudget extends Budget {
  object: Reference;
}

export interface Breach {
  message: string;
  /** The budget holds for the copies that remain: it only objects to there being one fewer. */
  onlyShrinks: boolean;
}

const hubBudgets = new Recent<NamedBudget[]>();
/** On a large hub, its own budgets are not listed for every release. Those in the member always are. */
const [HUB_AGE_MS_PER_BINDING, LONGEST_HUB_AGE_MS] = [10, 10_000];

const templateSchema = z.object({ template: z.object({ metadata: z.object({ labels: stringMap }) }) });

/**
 * Karmada deletes a copy outright, which no PodDisruptionBudget can stop, so they are weighed here.
 * All of the copy's Pods go at once, so a budget is read across the fleet: it counts ready Pods wherever they run.
 */
export class Budgets {
  private budgets?: Promise<NamedBudget[]>;

  /** The bindings whose Pods still run in the leaving cluster. */
  private readonly present: Set<Binding>;
  private readonly selected = new Map<NamedBudget, Binding[]>();

  constructor(
    private readonly pass: MemberPass,
    private readonly member: MemberView | undefined,
    private readonly snapshot: HubSnapshot,
  ) {
    const running = snapshot.copies.filter(({ work }) => work && !work.metadata.deletionTimestamp);
    this.present = new Set(running.map(({ binding }) => binding));
  }

  /** Its Pods in the leaving cluster no longer count toward any budget. */
  noteReleased({ binding }: Copy): void {
    this.present.delete(binding);
  }

  /** `forecast` is the number of whole copies assumed ready elsewhere. Without it, the Pods ready now count. */
  async breachBy(copy: Copy, forecast?: number): Promise<Breach | undefined> {
    const { binding, template, hold } = copy;
    const labels = copy.work?.manifests[0]?.podLabels;
    const { replicas, clusters } = binding.spec;
    // A DaemonSet's Pods are no replicas, and a budget does not hold a node's drain up for them either.
    if (!labels || replicas === 0 || !isServing(copy, this.snapshot)) return undefined;

    const ready = forecast === undefined ? this.readyPods(binding, false) : forecast * replicas;
    const after = isDivided(binding) ? replicas : replicas * Math.max(1, forecast ?? clusters.length);
    const before = isDivided(binding) ? replicas : Math.max(after, replicas * (hold?.copies ?? clusters.length));
    const breaches: Breach[] = [];
    for (const budget of await (this.budgets ??= this.read())) {
      const { object, selector } = budget;
      if (object.namespace !== template.namespace || !selector || !selects(selector, labels)) continue;
      if (ready >= podsRequired(budget, before)) continue;
      const others = await this.othersUnder(budget, binding);
      const [left, required] = [ready + others.ready, podsRequired(budget, before + others.expected)];
      if (left >= required) continue;
      const message = `${describe(object)} needs ${required} ready Pods, and ${left} would be left`;
      breaches.push({ message, onlyShrinks: left >= podsRequired(budget, after + others.expected) });
    }
    return breaches.find(({ onlyShrinks }) => !onlyShrinks) ?? breaches[0];
  }

  private readyPods(binding: Binding, withLeaving: boolean): number {
    const names = new Set(targetsOf(binding).map(({ name }) => name));
    if (withLeaving) names.add(this.snapshot.name);
    const living = [...names].filter(
      (name) => this.snapshot.isHost(name) || (withLeaving && name === this.snapshot.name),
    );
    return living.reduce((sum, name) => sum + (reportFrom(binding, name)?.reading?.replicas?.available ?? 0), 0);
  }

  private async read(): Promise<NamedBudget[]> {
    const from = async (api: KubeClient, cluster?: string): Promise<NamedBudget[]> =>
      (await api.list(DISRUPTION_BUDGET)).map((it) => ({
        ...budgetSchema.parse(it.spec ?? {}),
        object: referenceTo(it, cluster),
      }));
    const { pass, snapshot } = this;
    const maxAgeMs = pass.fresh ? 0 : Math.min(LONGEST_HUB_AGE_MS, HUB_AGE_MS_PER_BINDING * snapshot.bindings.length);
    return [
      ...(await hubBudgets.read(pass, maxAgeMs, () => from(pass.hub.api))),
      ...(this.member ? await from(this.member.api, this.member.name) : []),
    ];
  }

  /** The other workloads that share the budget. */
  private async othersUnder(budget: NamedBudget, own: Binding): Promise<{ ready: number; expected: number }> {
    if (!this.selected.has(budget)) {
      const podLabels = await this.readPodLabels(budget.object.namespace ?? '');
      const isSelected = ({ spec }: Binding): boolean => {
        const labels = podLabels.get(spec.resource.uid ?? '');
        return labels !== undefined && selects(budget.selector ?? {}, labels);
      };
      this.selected.set(budget, this.snapshot.bindings.filter(isSelected));
    }
    // A budget over a whole namespace makes this long, and heartbeats must go on meanwhile.
    await setImmediate();
    const total = { ready: 0, expected: 0 };
    for (const binding of this.selected.get(budget) ?? []) {
      if (binding === own) continue;
      total.ready += this.readyPods(binding, this.present.has(binding));
      total.expected += binding.spec.replicas * (isDivided(binding) ? 1 : Math.max(1, binding.spec.clusters.length));
    }
    return total;
  }

  private async readPodLabels(namespace: string): Promise<Map<string, Record<string, string>>> {
    try {
      const templates = [
        ...(await this.pass.hub.api.list(DEPLOYMENT, { namespace })),
        ...(await this.pass.hub.api.list(STATEFUL_SET, { namespace })),
      ];
      return new Map(
        templates.map(({ metadata, spec }) => [metadata.uid, templateSchema.parse(spec).template.metadata.labels]),
      );
    } catch (error) {
      // Without the right to read templates, each workload has to meet the budget alone.
      if (hasCode(error, 403)) return new Map();
      throw error;
    }
  }
}
