import type { KubeClient } from '../../../kube/client.js';
import { connect } from '../../../kube/connect.js';
import type { Credentials } from '../../../kube/kubeconfig.js';
import { CLIENT_OPTIONS } from '../../clients.js';
import { allocatableOf } from '../resources.js';
import { generationChanged, isDeleting, keyOf, now, removeFinalizer } from '../runtime/objects.js';
import { Store } from '../runtime/store.js';
import { WorkQueue } from '../runtime/work-queue.js';
import type { StopAgent } from './agents.js';
import { applyWork, cleanUpWork } from './applier.js';
import { agentOf, observe } from './conditions.js';
import { INTERNAL_MEMBER_CLUSTER, type InternalMemberCluster, WORK, type Work } from './kinds.js';
import { WORK_FINALIZER } from './marks.js';
import { MEMBER_AGENT, memberNamespace } from './names.js';
import { Rechecks } from './rechecks.js';

const SETTLED_RECHECK_MS = 5000;

/** Stands in for a member agent. It dials the hub as the member's identity, and runs until it is stopped. */
export function startMemberAgent(name: string, identity: Credentials, member: KubeClient): StopAgent {
  const hub = connect(identity, CLIENT_OPTIONS);
  const internals = new Store<InternalMemberCluster>(hub, INTERNAL_MEMBER_CLUSTER, memberNamespace(name));
  const works = new Store<Work>(hub, WORK, memberNamespace(name));
  const inFlight = new Set<Promise<void>>();
  const rechecks = new Rechecks();
  let joined = false;
  let stopped = false;
  let offered: Record<string, string> | undefined;

  const untilStopped = (reconcile: (key: string) => Promise<void>) => async (key: string) => {
    if (stopped) return;
    const run = reconcile(key);
    inFlight.add(run);
    await run.finally(() => inFlight.delete(run));
  };

  async function reconcileWork(key: string): Promise<void> {
    const work = works.get(key);
    if (!work || !joined) return;
    const settled = await (isDeleting(work) ? cleanUpWork : applyWork)(works, work, member);
    if (settled) rechecks.forget(key);
    applier.addAfter(key, settled ? SETTLED_RECHECK_MS : rechecks.delayOf(key));
  }

  async function heartbeat(key: string): Promise<void> {
    const internal = internals.get(key);
    if (!internal) return;
    const wasJoined = joined;
    joined = internal.spec.state === 'Join';
    if (joined && !wasJoined) for (const { metadata } of works.all()) applier.add(keyOf(metadata));
    // The trap: a leave releases the Works and cleans nothing.
    if (!joined) for (const work of works.all()) await works.amend(work, (it) => removeFinalizer(it, WORK_FINALIZER));
    const healthy = await member.identity().then(Boolean, () => false);
    offered ??= await allocatableOf(member).catch(() => undefined);
    await internals.amend(internal, (draft) => report(draft, healthy, offered), 'status');
    if (joined) membership.addAfter(key, (internal.spec.heartbeatPeriodSeconds ?? 60) * 1000);
  }

  const applier: WorkQueue = new WorkQueue(`${name} applier`, untilStopped(reconcileWork));
  const membership: WorkQueue = new WorkQueue(`${name} agent`, untilStopped(heartbeat));
  internals.onChange((internal, { previous }) => {
    if (generationChanged(internal, previous)) void works.filled.then(() => membership.add(keyOf(internal.metadata)));
  });
  works.onChange((work, { previous }) => {
    if (!generationChanged(work, previous)) return;
    rechecks.forget(keyOf(work.metadata));
    applier.add(keyOf(work.metadata));
  });

  return async () => {
    stopped = true;
    await Promise.allSettled(inFlight);
    internals.stop();
    works.stop();
    hub.close();
  };
}

function report(internal: InternalMemberCluster, healthy: boolean, offered?: Record<string, string>): void {
  const agent = agentOf(internal) ?? { type: MEMBER_AGENT };
  const resourceUsage = offered && { available: { cpu: offered.cpu, memory: offered.memory } };
  internal.status = { ...internal.status, agentStatus: [agent], resourceUsage };
  if (internal.spec.state === 'Leave') return observe(agent, internal, 'Joined', false, 'InternalMemberClusterLeft');
  observe(agent, internal, 'Joined', true, 'InternalMemberClusterJoined');
  observe(agent, internal, 'Healthy', healthy, `InternalMemberCluster${healthy ? 'Healthy' : 'Unhealthy'}`);
  agent.lastReceivedHeartbeat = now();
}
