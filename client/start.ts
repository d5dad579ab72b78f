import { AsyncLocalStorage } from 'node:async_hooks';
import { WorkflowExecutionAlreadyStartedError, WorkflowNotFoundError } from '@temporalio/client';
import { type CascadeDraft, checkProtectedInTree } from '../activities/preview/cascade.js';
import type { Draft } from '../activities/preview/draft.js';
import { checkMemberKubeconfig, checkStart } from '../activities/preview/members.js';
import { MetricsPreview } from '../activities/preview/metrics.js';
import { selectorsIn } from '../config/known-clusters.js';
import type { Snapshot } from '../history/records.js';
import { ADAPTERS } from '../hubs/registry.js';
import type { Log } from '../io/log.js';
import { staticSummaryOf } from '../model/details.js';
import { teardownIdPrefix } from '../model/digest.js';
import { kindOf, KINDS, looksInMember, type TeardownKind } from '../model/kinds.js';
import { Ledger } from '../model/ledger.js';
import { describeOption } from '../model/options.js';
import { withProtection } from '../model/protection.js';
import type { Reference } from '../model/reference.js';
import { type Amendment, CHANGEABLE, changeableSchema, taskQueueOf, WORKFLOW_TASK_TIMEOUT } from '../model/request.js';
import { lacksGateOf, requiresFinal, type Summary, SUMMARY_MEMO, supervisorOf } from '../model/summary.js';
import { isOpen, present, type Teardown } from '../model/teardown.js';
import type { Backend } from './backend.js';
import { locateMember, type ReachedHub } from './hub-access.js';
import { amendmentOf, parseInput, personOf } from './inputs.js';
import type { Selection } from './selection.js';
import type { JoinInput, UnjoinInput } from './verbs/index.js';

/** Starts the teardown of a selection, or joins the one that it has. Returns its id, or a batch that has nothing to do. */
export async function startOrJoin(
  backend: Backend,
  selection: Selection,
  input: UnjoinInput,
  log: Log,
): Promise<string | Teardown> {
  const { kind, hub, drafts, missing, batch } = selection;
  const { removesMember } = KINDS[kind];
  const summary = batch?.summary ?? drafts[0]?.summary;
  for (const { name, reason } of selection.leftOut) log(`Warning: ${name} is left out: ${reason}.`, 'warn');
  const earlier = (name: string): Promise<Snapshot | undefined> =>
    lastTeardownOf(backend, hub, kind, name, ({ uid }) => (input.uid ?? uid) === uid);
  let existing = summary ? await backend.records.find(summary.id) : await earlier(missing[0]?.name ?? '');

  // A cluster can be drained and uncordoned any number of times, and one that is gone is neither.
  if (!removesMember && !batch && missing[0]) throw missing[0].refusal;
  const completed = existing?.teardown.state === 'completed' && !batch && removesMember;
  if (summary && existing?.teardown.failure?.code === 'Interrupted') {
    const { request, left } = existing.summary;
    if (kindOf(summary).drainsMember) summary.request.interrupted = [...(request.interrupted ?? []), existing.runId];
    if (left) summary.left = summary.request.left = left;
  }
  if (!(existing && isOpen(existing.teardown)) && !completed) {
    for (const { name, refusal } of missing) {
      if (!(batch ? (input.ignoreNotFound ?? (await earlier(name))) : existing)) throw refusal;
    }
    if (summary && drafts.length > 0) {
      await new MetricsPreview(summary.request.options, hub.config?.metrics).checkRestart();
      if (await start(backend, summary, drafts, existing !== undefined, batch?.roster)) return summary.id;
      existing = await backend.records.find(summary.id);
    } else if (batch && !existing) return emptyBatch(batch);
  }
  if (!existing) throw new Error('The teardown was started by another request, but cannot be found.');
  if (!isOpen(existing.teardown)) return existing.teardown.id;

  const { id, options } = existing.teardown;
  warnOfIgnored(id, options, selection.options, log);
  // Asked for by name, a teardown no longer waits for its batch, which may be lost.
  await join(backend, existing.summary, hub, input, { proceed: true, ...changeOf(existing.summary, input, log) });
  if (input.requireApproval?.includes('final')) await gateTeardownsOf(backend, existing, input, log);
  return id;
}

/** Their batch would tell them too, but only at its next pass, which is after they have gone on from a pause. */
async function gateTeardownsOf(
  backend: Backend,
  { summary, ledger }: Snapshot,
  input: JoinInput,
  log: Log,
): Promise<void> {
  for (const { id } of ledger.items('items').filter(({ runId }) => !runId)) {
    const child = (await backend.records.find(id))?.summary;
    if (!child || !lacksGateOf(summary, child)) continue;
    const change = gateFor(child, log);
    if (change) await amend(backend, id, { ...personOf(input), change });
  }
}

function gateFor(summary: Summary, log: Log): Amendment['change'] {
  if (requiresFinal(summary)) return undefined;
  if (summary.pastPointOfNoReturn) {
    log(`Warning: ${summary.id} is past the point of no return, so --require-approval final is ignored.`, 'warn');
    return undefined;
  }
  log(`${summary.id} now has --require-approval final.`);
  return { requireApproval: ['final'] };
}

export function warnOfIgnored(id: string, settled: object, asked: object, log: Log): void {
  for (const name of Object.keys({ ...settled, ...asked }).filter(
    (it) => !CHANGEABLE.some((option) => option === it),
  )) {
    const [has, wants] = [settled, asked].map((options) =>
      describeOption(name, (options as Record<string, unknown>)[name]),
    );
    // `changeOf` speaks of a gate that is added.
    if (has === wants || (name === 'requireApproval' && wants)) continue;
    const consequence = wants ? `so ${wants} is ignored` : 'which still applies';
    log(`Warning: ${id} is already open${has ? ` with ${has}` : ''}, ${consequence}.`, 'warn');
  }
}

/** What a repeated request changes in an open teardown. */
export function changeOf(
  summary: Summary,
  { wave, deadAfterMs, stuckAfterMs, maxUnavailable, requireApproval }: JoinInput,
  log: Log,
): Pick<Amendment, 'change'> {
  const { id, request } = summary;
  const asked = parseInput(changeableSchema, {
    wave: wave?.toString(),
    deadAfterMs,
    stuckAfterMs,
    maxUnavailable,
    requireApproval,
  });
  const changed = CHANGEABLE.filter(
    (option) => asked[option] !== undefined && asked[option] !== request.options[option],
  );
  // Its supervisor's approvals were given for the waits that the supervisor has.
  const supervisor = supervisorOf({ request });
  for (const option of changed) {
    const [has, wants] = [request.options, asked].map((options) => describeOption(option, options[option]));
    if (supervisor)
      log(`Warning: ${id} has ${has} from ${supervisor}, so ${wants} is ignored. Change it there.`, 'warn');
    else log(`${id} now has ${wants}, in place of ${has}.`);
  }
  const change = {
    ...(!supervisor && Object.fromEntries(changed.map((it) => [it, asked[it]]))),
    // One more question widens no approval, so a supervised teardown takes it too.
    ...(asked.requireApproval?.includes('final') && gateFor(summary, log)),
  };
  return Object.keys(change).length > 0 ? { change } : {};
}

/** Has an open teardown go on with this request's approvals and kubeconfigs. */
export async function join(
  backend: Backend,
  summary: Summary,
  hub: Pick<ReachedHub, 'source'> | undefined,
  input: JoinInput,
  extra: Partial<Amendment> = {},
): Promise<void> {
  const ofOneMember = looksInMember(summary);
  const member = hub && locateMember(input, hub.source, ofOneMember ? summary.request.target.name : undefined);
  const draft = hub && {
    summary: { ...summary, request: { ...summary.request, memberKubeconfig: true } },
    hub: hub.source,
    member,
  };
  if (draft && member && ofOneMember) await checkMemberKubeconfig(ADAPTERS, draft);
  if (draft) await remember(backend, draft);
  const amendment = { ...amendmentOf(input), memberKubeconfig: member !== undefined, ...extra };
  await amend(backend, summary.id, withProtection(amendment, hub && selectorsIn(hub.source)));
}

async function amend({ client }: Backend, id: string, amendment: Partial<Amendment>): Promise<void> {
  await client.workflow
    .getHandle(id)
    .signal('amend', amendment)
    .catch((error: unknown) => {
      // It has just ended.
      if (!(error instanceof WorkflowNotFoundError)) throw error;
    });
}

async function remember({ known }: Backend, { summary: { request }, hub, member }: Draft): Promise<void> {
  await known.remember('hubs', request.hub.id, hub);
  if (member) await known.remember('members', request.target.uid, member);
}

async function start(
  backend: Backend,
  summary: Summary,
  drafts: Draft[],
  again: boolean,
  roster?: object,
): Promise<boolean> {
  try {
    await checkStart(ADAPTERS, drafts, await backend.ownServer());
  } catch (error) {
    // What looks like someone else's removal may be the teardown of a request that was a moment quicker.
    if ((await backend.records.describe(summary.id))?.status.name === 'RUNNING') return false;
    throw error;
  }
  if (!roster) return launch(backend, drafts[0] as Draft, again);
  for (const draft of drafts.filter(({ member }) => member)) await remember(backend, draft);
  return launch(backend, { summary, hub: (drafts[0] as Draft).hub }, again, roster);
}

const launched = new AsyncLocalStorage<Set<string>>();

/** Tells the request that started a teardown from those that joined it, also when they come at once. */
export async function withLaunch(request: () => Promise<Teardown>): Promise<{ teardown: Teardown; isNew: boolean }> {
  const ids = new Set<string>();
  const teardown = await launched.run(ids, request);
  return { teardown, isNew: ids.has(teardown.id) };
}

/** False if another request started it first. */
export async function launch(
  backend: Backend,
  draft: Draft | CascadeDraft,
  again: boolean,
  roster?: object,
): Promise<boolean> {
  const { summary } = draft;
  const request = (summary.request = withProtection(summary.request, selectorsIn(draft.hub)));
  if ('brief' in draft && request.protect) await checkProtectedInTree(ADAPTERS, draft);
  await remember(backend, draft);
  try {
    await backend.client.workflow.start(KINDS[summary.kind].workflowType, {
      workflowId: summary.id,
      taskQueue: taskQueueOf(request.hub.id),
      args: roster ? [request, null, roster] : [request],
      memo: { [SUMMARY_MEMO]: summary },
      staticSummary: staticSummaryOf(summary),
      workflowIdReusePolicy: again ? 'ALLOW_DUPLICATE' : 'REJECT_DUPLICATE',
      workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
    });
    launched.getStore()?.add(summary.id);
    return true;
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return false;
    throw error;
  }
}

function emptyBatch({ summary, roster }: NonNullable<Selection['batch']>): Teardown {
  const ledger = new Ledger();
  for (const entry of roster.passedOver) ledger.put('receipt.kept', entry);
  for (const step of summary.steps) step.state = 'skipped';
  return { ...present({ ...summary, ended: { as: 'completed', at: summary.startedAt } }, ledger, Infinity), items: [] };
}

/** For a target that is gone: the open teardown of that name on that hub, else the last that ended. */
export async function lastTeardownOf(
  { records }: Backend,
  hub: ReachedHub,
  kind: TeardownKind,
  name: string,
  isMeant: (target: Reference) => boolean,
): Promise<Snapshot | undefined> {
  let last: Snapshot | undefined;
  for (const id of await records.ids(teardownIdPrefix(kind, name))) {
    const description = await records.describe(id);
    if (!description || (last && description.closeTime)) continue;
    const snapshot = await records.read(description);
    const { request } = snapshot.summary;
    if (request.hub.id !== hub.id || request.target.name !== name || !isMeant(request.target)) continue;
    if (isOpen(snapshot.teardown)) return snapshot;
    last = snapshot;
  }
  return last;
}
