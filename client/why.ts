import { refusalFor } from '../activities/preview/draft.js';
import { causesOfError, explainDraft, type Holding } from '../activities/preview/why.js';
import { hasState } from '../config/state-folder.js';
import { readTeardown } from '../history/read.js';
import { ADAPTERS } from '../hubs/registry.js';
import type { KubeClient } from '../kube/client.js';
import type { KubeconfigSource } from '../kube/kubeconfig.js';
import { hasVanished } from '../model/cascade/records.js';
import type { Explanation } from '../model/explanation.js';
import { type Hold, parseHold, tagOf } from '../model/holds.js';
import { messageOf, Refusal } from '../model/refusal.js';
import { OwnServer } from '../reconcile/orphans/own-server.js';
import type { Backend } from './backend.js';
import type { Context } from './context.js';
import { type Deletion, readDeleteRequest, selectObjects } from './deletion.js';
import { type ReachedHub, withCluster } from './hub-access.js';
import { locateObjects } from './objects.js';
import type { LocalAccess } from './remedies.js';
import type { WhyInput } from './verbs/index.js';

/** An explanation, and the ways into the clusters that it is about. */
export type Explained = { explanation: Explanation } & Pick<LocalAccess, 'hub' | 'member' | 'members'>;

type Recalled = Holding & { member?: KubeconfigSource };

/** Temporal is reached only to ask about a hold of unmoor's on the object, and only if this client has ever used it. */
export async function explainDeletion(context: Context, input: WhyInput): Promise<Explained> {
  const request = await readDeleteRequest(input);
  return withCluster(context.files, input, (reached, api) =>
    selectObjects(request, reached, api).then(
      (deletion) => explainSelected(context, deletion, api),
      (error: unknown) => explainUnreadable(input, reached, api, refusalFor(error)),
    ),
  );
}

async function explainSelected(
  { files, backend, log }: Context,
  deletion: Deletion,
  api: KubeClient,
): Promise<Explained> {
  const { summary, reached, missing } = deletion;
  const holds = await holdsOnTarget(api, deletion);
  const { isOwn, record, ...recalled } =
    holds.length > 0 && hasState(files.stateDir)
      ? await recall(backend, summary.id, holds).catch((error: unknown): Recalled => {
          log(`Warning: Temporal cannot say what blocks it: ${messageOf(error)}`, 'warn');
          return {};
        })
      : {};
  const member = deletion.member ?? recalled.member;
  summary.request.memberKubeconfig = member !== undefined;

  const { explanation, unsearched, members } = await explainDraft(ADAPTERS, { ...deletion, member }, { isOwn, record });
  const note = `${unsearched.join(', ')} could not be searched: pass --member-kubeconfig.`;
  if (missing[0] && !explanation.blockers.some(({ reason }) => reason === 'LeftBehind')) {
    const { code, message } = missing[0].refusal;
    throw new Refusal(code, unsearched.length > 0 ? `${message} ${note}` : message);
  }
  if (unsearched.length > 0) log(`Warning: ${note}`, 'warn');
  return { explanation, hub: reached, member, members: (name) => members.get(name) };
}

async function holdsOnTarget(api: KubeClient, { summary, missing }: Deletion): Promise<Hold[]> {
  const { target } = summary.request;
  if (missing.length > 0 || hasVanished(target)) return [];
  const object = await api.get(target);
  return object?.metadata.finalizers.flatMap((finalizer) => parseHold(finalizer) ?? []) ?? [];
}

/** `ownId` is the cascade of the object alone, which is also the one that a guard starts. */
async function recall(open: () => Promise<Backend>, ownId: string, holds: Hold[]): Promise<Recalled> {
  const backend = await open();
  const { client, records, known } = backend;
  const id = await backend.serverId();
  const own = holds.filter(({ server }) => server === tagOf(id));
  const recent = await new OwnServer(() => Promise.resolve({ client, id })).recentIds();
  const holding = [...recent].filter((it) => own.some(({ by, workflow }) => by === 'hold' && workflow === tagOf(it)));
  for (const candidate of new Set([...holding, ownId])) {
    const description = await records.describe(candidate);
    if (description?.status.name !== 'RUNNING') continue;
    const record = await readTeardown(client, description);
    const { memberKubeconfig, target } = record.summary.request;
    return { record, member: memberKubeconfig ? await known.find('members', target.uid) : undefined };
  }
  // A new cascade releases its own hold and a guard's, but not that of a cascade above it.
  return { isOwn: holds.every((it) => own.includes(it) && (it.by === 'guard' || it.workflow === tagOf(ownId))) };
}

/** Where a conversion webhook is down, not even the object itself can be read. */
async function explainUnreadable(
  input: WhyInput,
  hub: ReachedHub,
  api: KubeClient,
  error: unknown,
): Promise<Explained> {
  if (!(error instanceof Refusal && error.message.includes('conversion webhook'))) throw error;
  const [target] = await locateObjects(api, hub.source, [input.object], input.namespace);
  const blockers = await causesOfError(api, error.message);
  if (!target || blockers.length === 0) throw error;
  return { explanation: { target, state: 'unknown', blockers }, hub };
}
