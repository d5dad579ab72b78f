import { checkCascadeStart, dryRunCascade } from '../activities/preview/cascade.js';
import type { Snapshot } from '../history/records.js';
import { ADAPTERS } from '../hubs/registry.js';
import { hasVanished } from '../model/cascade/records.js';
import { addressOf } from '../model/reference.js';
import { isOpen, type Teardown } from '../model/teardown.js';
import type { Backend } from './backend.js';
import type { Context } from './context.js';
import { type Deletion, readDeleteRequest, selectObjects } from './deletion.js';
import { withCluster } from './hub-access.js';
import type { ClientFiles } from './protected-by.js';
import { changeOf, join, lastTeardownOf, launch, warnOfIgnored } from './start.js';
import type { DeleteInput } from './verbs/index.js';

async function deletionOf(files: ClientFiles, input: DeleteInput): Promise<Deletion> {
  const request = await readDeleteRequest(input);
  return withCluster(files, input, (reached, api) => selectObjects(request, reached, api));
}

export async function planDeletion({ files }: Context, input: DeleteInput, limit: number): Promise<Teardown> {
  const deletion = await deletionOf(files, input);
  refuseMissing(deletion, input);
  return dryRunCascade(ADAPTERS, deletion, limit);
}

/** Starts the cascade, or joins the one that its objects have. Returns its id. */
export async function startDeletion({ files, backend: open, log }: Context, input: DeleteInput): Promise<string> {
  const deletion = await deletionOf(files, input);
  const backend = await open();
  const { summary, brief, isBatch } = deletion;
  const own = await backend.records.find(summary.id);
  const earlier = isBatch ? own : await earlierTeardown(backend, deletion, own);

  if (!earlier || !isOpen(earlier.teardown)) {
    if (earlier && brief.roots.length === 0) return earlier.teardown.id;
    // What an earlier run of the same command has deleted is no mistake.
    refuseMissing(deletion, { ignoreNotFound: input.ignoreNotFound ?? earlier !== undefined });
    if (await start(backend, deletion, own !== undefined)) return summary.id;
  }
  const running = earlier && isOpen(earlier.teardown) ? earlier : await backend.records.find(summary.id);
  if (!running) throw new Error('The teardown was started by another request, but cannot be found.');
  const settingsOf = ({ request: { options, cascade } }: typeof summary): object => ({
    ...options,
    includeUsers: cascade?.includeUsers,
  });
  warnOfIgnored(running.teardown.id, settingsOf(running.summary), settingsOf(summary), log);
  if (brief.rules.length > 0)
    log(`Warning: ${running.teardown.id} is already open, and keeps the rules that it began with.`, 'warn');
  await join(backend, running.summary, deletion.reached, input, changeOf(running.summary, input, log));
  return running.teardown.id;
}

function refuseMissing({ missing, brief }: Deletion, { ignoreNotFound }: Pick<DeleteInput, 'ignoreNotFound'>): void {
  if (missing[0] && !(ignoreNotFound && brief.roots.length > 0)) throw missing[0].refusal;
}

/** An object that has gone has lost its UID, and with it its teardown's id. */
async function earlierTeardown(
  backend: Backend,
  { summary, reached }: Deletion,
  own?: Snapshot,
): Promise<Snapshot | undefined> {
  const { target } = summary.request;
  if (!hasVanished(target)) return own;
  return lastTeardownOf(backend, reached, 'delete', target.name, (other) => addressOf(other) === addressOf(target));
}

async function start(backend: Backend, deletion: Deletion, again: boolean): Promise<boolean> {
  const { brief, isBatch } = deletion;
  await checkCascadeStart(ADAPTERS, deletion, await backend.serverId());
  return launch(backend, deletion, again, isBatch ? brief : { rules: brief.rules });
}
