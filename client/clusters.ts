import type { Draft } from '../activities/preview/draft.js';
import { dryRun, dryRunUncordon } from '../activities/preview/members.js';
import { ADAPTERS } from '../hubs/registry.js';
import { riskOf } from '../model/protection.js';
import { Refusal } from '../model/refusal.js';
import type { Teardown } from '../model/teardown.js';
import { isBeingRemoved } from '../reconcile/cluster/claim.js';
import type { Context } from './context.js';
import { storedSettings } from './hub-access.js';
import type { ClientFiles } from './protected-by.js';
import { select, type Selection } from './selection.js';
import { startOrJoin } from './start.js';
import { findClaimed } from './take-over.js';
import type { JoinInput, UncordonInput, UnjoinInput } from './verbs/index.js';

/** A command that is given only a kubeconfig still gets the hooks and the `proceed` that the state folder has. */
export async function withStoredSettings<S extends Selection>(files: ClientFiles, selection: S): Promise<S> {
  const { id, source } = selection.hub;
  const stored = await storedSettings(files, id);
  if (stored?.hooks ?? stored?.proceed) source.settings ??= stored;
  return selection;
}

export async function planClusters(
  { files }: Context,
  kind: 'unjoin' | 'drain',
  input: UnjoinInput,
  limit: number,
): Promise<Teardown> {
  const { drafts, missing, batch, protections } = await withStoredSettings(files, await select(files, kind, input));
  if (missing[0] && !(batch && input.ignoreNotFound)) throw missing[0].refusal;
  const teardown = await dryRun(ADAPTERS, drafts, batch, limit);
  const risks = protections.map(riskOf);
  teardown.plan.risks.unshift(...risks);
  teardown.counts['plan.risks'] = (teardown.counts['plan.risks'] ?? 0) + risks.length;
  return risks.length > 0 ? { ...teardown, protected: true } : teardown;
}

export async function planUncordon(
  { files, backend }: Context,
  input: UncordonInput,
  limit: number,
): Promise<Teardown> {
  const { drafts, missing } = await withStoredSettings(files, await select(files, 'uncordon', input));
  if (missing[0]) throw missing[0].refusal;
  return dryRunUncordon(ADAPTERS, drafts[0] as Draft, input.restore ? await (await backend()).ownServer() : {}, limit);
}

/** Starts anew, under its own id, a teardown of which only the marks are left. With `undoes`, to roll it back. */
export async function takeOver(
  { files, backend, log }: Context,
  id: string,
  input: JoinInput,
  undoes: boolean,
): Promise<void> {
  const { cluster, claim } = await findClaimed(files, id, input);
  const { name, uid } = cluster.metadata;
  if (undoes && isBeingRemoved(cluster))
    throw new Refusal('TooLate', `${id} is past the point of no return: ${name} is being deleted. Resume it instead.`);
  const request = { ...input, cluster: name, uid, takeOver: true };
  const selection = await select(files, claim.kind, request);
  if (undoes) for (const { summary } of selection.drafts) summary.request.undoes = true;
  await startOrJoin(await backend(), selection, request, log);
}
