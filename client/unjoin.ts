import { isDeepStrictEqual } from 'node:util';
import { WorkflowExecutionAlreadyStartedError, WorkflowNotFoundError } from '@temporalio/client';
import type { z } from 'zod';
import type { MemberCluster } from '../activities/hubs/hub.js';
import { referenceTo } from '../activities/kube/objects.js';
import { teardownId, teardownIdPrefix } from '../model/digest.js';
import { Refusal } from '../model/refusal.js';
import {
  type Amendment,
  amendmentSchema,
  type GateName,
  taskQueueOf,
  UNJOIN_STEPS,
  unjoinOptionsSchema,
} from '../model/request.js';
import { newSummary, SUMMARY_MEMO } from '../model/summary.js';
import { isOpen } from '../model/teardown.js';
import type { Backend, Log } from './backend.js';
import { type HubLocation, localUser, type MemberLocation, type ReachedHub, reachMember } from './hub-access.js';
import { type Snapshot, WORKFLOW_TYPE } from './records.js';
import { checkStart, type Draft } from './rehearse.js';
import { didYouMean } from './suggest.js';

/** What a request brings, whether it starts a teardown or joins one. */
export interface JoinInput extends HubLocation, MemberLocation {
  /** Gates answered in advance. */
  approve?: GateName[];
  reason?: string;
  /** Default: the local user and host. */
  by?: string;
}

export interface UnjoinInput extends JoinInput, z.input<typeof unjoinOptionsSchema> {
  cluster: string;
  /** Only this very object. */
  uid?: string;
}

export function parseInput<T>(schema: z.ZodType<T>, input: unknown): T {
  const { data, error } = schema.safeParse(input);
  const [issue] = error?.issues ?? [];
  if (issue) throw new Refusal('BadUsage', `Bad ${String(issue.path[0] ?? 'input')}: ${issue.message}.`);
  return data as T;
}

export function amendmentOf({
  by = localUser(),
  reason,
  approve,
  memberKubeconfig,
  memberContext,
}: JoinInput): Amendment {
  return parseInput(amendmentSchema, {
    by,
    reason,
    approve,
    memberKubeconfig: (memberKubeconfig ?? memberContext) !== undefined,
  });
}

export function findCluster({ clusters }: ReachedHub, { cluster, uid }: UnjoinInput): MemberCluster | undefined {
  return clusters.find(({ metadata }) => metadata.name === cluster && (uid === undefined || metadata.uid === uid));
}

export function unknownTarget(hub: ReachedHub, { cluster, uid }: UnjoinInput): Refusal {
  const names = hub.clusters.map(({ metadata }) => metadata.name);
  const detail = names.includes(cluster) ? ` with the UID ${uid}.` : `.${didYouMean(cluster, names)}`;
  return new Refusal('UnknownTarget', `The hub ${hub.name} has no cluster "${cluster}"${detail}`);
}

export async function draftOf(hub: ReachedHub, cluster: MemberCluster, input: UnjoinInput): Promise<Draft> {
  const target = { ...referenceTo(cluster), uid: cluster.metadata.uid };
  const options = parseInput(unjoinOptionsSchema, input);
  const request = { ...amendmentOf(input), hub: { id: hub.id, name: hub.name }, target, options };
  const summary = newSummary(teardownId('unjoin', hub.id, target), request, UNJOIN_STEPS, new Date().toISOString());
  return { summary, hub: hub.source, member: await reachMember(input, hub.source, cluster) };
}

/** Starts the cluster's teardown, or joins the one that it has. Returns its id. */
export async function startOrJoin(backend: Backend, hub: ReachedHub, input: UnjoinInput, log: Log): Promise<string> {
  const cluster = findCluster(hub, input);
  const draft = cluster && (await draftOf(hub, cluster, input));
  const current = async (): Promise<Snapshot | undefined> => {
    const description = draft && (await backend.records.describe(draft.summary.id));
    return description ? backend.records.read(description) : undefined;
  };

  let existing = draft ? await current() : await lastTeardownOf(backend, hub, input);
  if (draft && !(existing && (isOpen(existing.teardown) || existing.teardown.state === 'completed'))) {
    if (await start(backend, draft, existing !== undefined)) return draft.summary.id;
    existing = await current();
  }
  if (!existing) throw unknownTarget(hub, input);

  const { id, options } = existing.teardown;
  if (!isOpen(existing.teardown)) return id;
  const asked = parseInput(unjoinOptionsSchema, input);
  for (const name of Object.keys(options) as (keyof typeof options)[]) {
    if (isDeepStrictEqual(asked[name], options[name])) continue;
    log(
      `Warning: ${id} is already open with ${name} ${JSON.stringify(options[name])}, so ${JSON.stringify(asked[name])} is ignored.`,
    );
  }
  await backend.known.remember('hubs', hub.id, hub.source);
  if (draft?.member) await backend.known.remember('members', draft.summary.request.target.uid, draft.member);
  await sendAmendment(backend, id, input);
  return id;
}

export async function sendAmendment({ client }: Backend, id: string, input: JoinInput): Promise<void> {
  await client.workflow
    .getHandle(id)
    .signal('amend', amendmentOf(input))
    .catch((error: unknown) => {
      // It has just ended.
      if (!(error instanceof WorkflowNotFoundError)) throw error;
    });
}

/** False if another request started it first. */
async function start(backend: Backend, draft: Draft, again: boolean): Promise<boolean> {
  const { summary, hub, member } = draft;
  const { request } = summary;
  try {
    await checkStart(draft, await backend.serverId());
  } catch (error) {
    // What looks like someone else's removal may be the teardown of a request that was a moment quicker.
    if ((await backend.records.describe(summary.id))?.status.name === 'RUNNING') return false;
    throw error;
  }
  await backend.known.remember('hubs', request.hub.id, hub);
  if (member) await backend.known.remember('members', request.target.uid, member);
  try {
    await backend.client.workflow.start(WORKFLOW_TYPE, {
      workflowId: summary.id,
      taskQueue: taskQueueOf(request.hub.id),
      args: [request],
      memo: { [SUMMARY_MEMO]: summary },
      workflowIdReusePolicy: again ? 'ALLOW_DUPLICATE' : 'REJECT_DUPLICATE',
      // Short, so that a task that died with its worker is soon given to another.
      workflowTaskTimeout: '5s',
    });
    return true;
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return false;
    throw error;
  }
}

/** For a cluster that is gone: the open teardown of that name on that hub, else the last that ended. */
async function lastTeardownOf(
  { records }: Backend,
  hub: ReachedHub,
  { cluster, uid }: UnjoinInput,
): Promise<Snapshot | undefined> {
  let last: Snapshot | undefined;
  for (const id of await records.ids(teardownIdPrefix('unjoin', cluster))) {
    const description = await records.describe(id);
    if (!description || (last && description.closeTime)) continue;
    const snapshot = await records.read(description);
    const { request } = snapshot.summary;
    if (
      request.hub.id !== hub.id ||
      request.target.name !== cluster ||
      (uid ?? request.target.uid) !== request.target.uid
    )
      continue;
    if (isOpen(snapshot.teardown)) return snapshot;
    last = snapshot;
  }
  return last;
}
