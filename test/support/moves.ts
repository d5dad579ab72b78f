import type { Teardown } from '../../client/index.js';
import { CLUSTER } from '../../sandbox/stand-ins/karmada/kinds.js';
import { isTrue } from '../../sandbox/stand-ins/runtime/objects.js';
import type { TestCluster } from './fleet-backend.js';
import { eventually, NEVER_MS, type Scenario } from './scenario.js';
import { podsOf } from './singleton.js';

type AnyScenario = Scenario<any>;

/** With only the plan approved, and no wait that ends at a gate. */
const requestFor = (s: AnyScenario, input = {}) => ({
  cluster: 'member1',
  kubeconfig: s.kubeconfig,
  approve: ['plan' as const],
  stuckAfterMs: NEVER_MS,
  ...input,
});

export const drain = async (s: AnyScenario, input = {}) => (await s.unmoor.drain(requestFor(s, input))).id;

/** A gate's objects, blockers or risks, as sorted `NAME REASON`. */
export const causes = (entries: any[] = []) => entries.map((it) => `${(it.object ?? it).name} ${it.reason}`).sort();

/** The code of each entry's proof, by name. */
export const proofs = (entries: any[]) => Object.fromEntries(entries.map(({ name, proof }) => [name, proof?.code]));

export async function sharesOf(s: AnyScenario, object): Promise<Record<string, number>> {
  const { clusters = [] } = (await s.binding(object)).spec;
  return Object.fromEntries(clusters.map(({ name, replicas }) => [name, replicas]));
}

export function readyPods(s: AnyScenario, member: TestCluster, app: string, count: number) {
  return eventually(
    `${count} ready Pods of ${app} in ${member.name}`,
    async () => (await podsOf(s, member, app)).filter((pod) => isTrue(pod, 'Ready')).length === count,
  );
}

/** Waits until the hub has a status of the object's copy that passes the check. */
export function reported(s: AnyScenario, member: TestCluster, object, check: (status: any) => unknown) {
  return eventually(`${member.name} to report on ${object.metadata.name}`, async () =>
    (await s.binding(object))?.status?.aggregatedStatus?.some(
      ({ clusterName, status }) => clusterName === member.name && status && check(status),
    ),
  );
}

export function editCluster(s: AnyScenario, { name }: TestCluster, patch: object) {
  return s.hub.api.patch({ ...CLUSTER, name }, patch);
}

/** Waits until these, as `causes` gives them, are the only blockers. A hurried teardown has others on the way. */
export function blockedOnlyOn(s: AnyScenario, id: string, expected: string[], also?: (it: Teardown) => unknown) {
  return s.when(id, `only ${expected}`, (it) => `${causes(it.blockers)}` === `${expected}` && (!also || also(it)));
}

export async function pause(s: AnyScenario, id: string) {
  await s.unmoor.pause(id);
  await s.blockedOn(id, 'Paused');
}
