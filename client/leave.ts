import { checkLeaving, placedByPlacement, placedInMember } from '../activities/preview/members.js';
import type { Snapshot } from '../history/records.js';
import { ADAPTERS } from '../hubs/registry.js';
import type { KubeconfigSource } from '../kube/kubeconfig.js';
import { Refusal } from '../model/refusal.js';
import { type LeaveRequest, leaveSchema } from '../model/request.js';
import { isContainer } from '../model/roles.js';
import { objectionToLeaving } from '../model/transitions.js';
import type { Backend } from './backend.js';
import { parseInput, personOf } from './inputs.js';
import { describeName, findNamed } from './named.js';
import type { LeaveInput } from './verbs/index.js';

/** What to tell a teardown, or undefined if the hub does not place that object in its member. */
export async function leavePayload(
  { known }: Backend,
  { summary }: Snapshot,
  hubOf: () => Promise<KubeconfigSource>,
  input: LeaveInput,
): Promise<LeaveRequest | undefined> {
  const objection = objectionToLeaving(summary);
  if (objection) throw new Refusal('TooLate', `Cannot leave a workload of ${summary.id}: ${objection}.`);
  const hub = await hubOf();
  const { memberKubeconfig, target } = summary.request;
  const draft = { summary, hub, member: memberKubeconfig ? await known.find('members', target.uid) : undefined };
  const placed = await placedInMember(ADAPTERS, draft);
  const object =
    (await findNamed(input.object, placed, { namespace: input.namespace, hub: hubOf })) ??
    (typeof input.object === 'string' ? undefined : await placedByPlacement(ADAPTERS, draft, input.object));
  if (!object) return undefined;
  if (isContainer(object))
    throw new Refusal(
      'BadUsage',
      `${describeName(input.object)} is no workload. It stays with whatever is left in it.`,
    );
  const request = parseInput(leaveSchema, { object, reason: input.reason, ...personOf(input) });
  const left = [...(summary.left ?? []), { ...request, at: new Date().toISOString() }];
  await checkLeaving(ADAPTERS, { ...draft, summary: { ...summary, left } });
  return request;
}
