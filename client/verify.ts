import { checkVerification } from '../activities/preview/members.js';
import type { Snapshot } from '../history/records.js';
import { ADAPTERS } from '../hubs/registry.js';
import type { Log } from '../io/log.js';
import { teardownId } from '../model/digest.js';
import { KINDS } from '../model/kinds.js';
import { Refusal } from '../model/refusal.js';
import { unjoinOptionsSchema } from '../model/request.js';
import { isOpen } from '../model/teardown.js';
import { newSummary } from '../model/transitions.js';
import type { Backend } from './backend.js';
import { locateMember, type ReachedHub } from './hub-access.js';
import { amendmentOf, parseInput } from './inputs.js';
import { changeOf, join, launch } from './start.js';
import type { VerifyInput } from './verbs/index.js';

/** Starts a verification of a finished unjoin's member, or joins the open one. Returns its id. */
export async function startVerification(
  backend: Backend,
  unjoin: Snapshot,
  hub: Pick<ReachedHub, 'source'>,
  input: VerifyInput,
  log: Log,
): Promise<string> {
  const { id: of, kind, state } = unjoin.teardown;
  if (!KINDS[kind].removesMember || state !== 'completed') {
    throw new Refusal(
      'NotVerifiable',
      `Only a completed unjoin can be verified, and ${of} is a ${state} ${kind}.${KINDS[kind].scope === 'roster' ? ' Name one of its unjoins, which its status lists.' : ''}${KINDS[kind].drainsMember ? ' Repeat the drain to look at its member again.' : ''}`,
    );
  }
  const member = locateMember(input, hub.source, unjoin.teardown.target.name);
  if (!member) throw new Refusal('BadUsage', 'Pass --member-kubeconfig: the hub no longer has a way into the member.');

  const { request: earlier, facts } = unjoin.summary;
  const id = teardownId('verify', earlier.hub.id, earlier.target);
  const last = await backend.records.find(id);
  if (last && isOpen(last.teardown)) {
    if (last.summary.request.verifies?.delete !== (input.delete ?? false)) {
      throw new Refusal(
        'AlreadyOpen',
        `${id} is open ${input.delete ? 'without' : 'with'} --delete. Resume or cancel it first.`,
      );
    }
    await join(backend, last.summary, hub, input, changeOf(last.summary, input, log));
    return id;
  }

  // Once a member has been cleaned, only an earlier verification can still say which cluster it is.
  const verifies = {
    id: of,
    runId: unjoin.runId,
    memberId: facts.memberId ?? last?.summary.facts.memberId,
    delete: input.delete ?? false,
  };
  const options = parseInput(unjoinOptionsSchema, {
    stuckAfterMs: input.stuckAfterMs,
    keepWorkloads: earlier.options.keepWorkloads,
    keep: earlier.options.keep,
    takeOver: earlier.options.takeOver,
  });
  const request = {
    ...amendmentOf(input),
    memberKubeconfig: true,
    hub: earlier.hub,
    target: earlier.target,
    options,
    verifies,
  };
  const draft = { summary: newSummary(id, 'verify', request, new Date().toISOString()), hub: hub.source, member };
  await checkVerification(ADAPTERS, draft);
  await launch(backend, draft, true);
  return id;
}
