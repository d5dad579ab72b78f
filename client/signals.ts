import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Follower } from '../history/read.js';
import type { Snapshot } from '../history/records.js';
import type { KubeconfigSource } from '../kube/kubeconfig.js';
import { objectionTo, objectionToApproval, shownDamage } from '../model/gates.js';
import { kindOf } from '../model/kinds.js';
import type { Part } from '../model/parts.js';
import { isPaused } from '../model/pause.js';
import { identityOf } from '../model/person.js';
import { addressOf } from '../model/reference.js';
import { Refusal } from '../model/refusal.js';
import {
  answerSchema,
  type GateName,
  type LeaveRequest,
  overrideSchema,
  reasonSchema,
  skipSchema,
  taskQueueOf,
} from '../model/request.js';
import type { Summary } from '../model/summary.js';
import { isOpen, type Teardown } from '../model/teardown.js';
import { objectionToLeaving, objectionToSkipping } from '../model/transitions.js';
import type { Backend } from './backend.js';
import { parseInput, personOf, refuseUnknownRisk } from './inputs.js';
import { leavePayload } from './leave.js';
import { describeName, findNamed } from './named.js';
import type { NamedPart } from './parts.js';
import { hasStopped, pausePayload, unpausePayload } from './pausing.js';
import { POLL_MS, type TeardownReader } from './reader.js';
import {
  type ApproveInput,
  type CancelInput,
  type LeaveInput,
  type OverrideInput,
  type PauseInput,
  type SkipInput,
  type UnpauseInput,
  VERBS,
} from './verbs/index.js';

export interface HandSignals {
  /** The data of `approve` or `reject`. */
  answer?: { gate: GateName; digest: string; by: string; code: string };
  unpause?: { by: string; code: string };
}

/** Where a teardown's hub is reached. */
type HubOf = (snapshot: Snapshot) => Promise<KubeconfigSource>;

const SEEN_WITHIN_MS = 15_000;

function outcomeOf(teardown: Teardown): string {
  const { drainsMember, returnsMember } = kindOf(teardown);
  if (teardown.options.keepOld) return `has given its place to ${teardown.successor?.name}`;
  if (drainsMember) return 'is drained. Uncordon it instead';
  return returnsMember ? 'is back in service. Drain it instead' : 'is being deleted, or has been';
}

/** Tells an open teardown what a person wants, and waits until it has heard. */
export class Signals {
  constructor(
    private readonly backend: () => Promise<Backend>,
    private readonly reader: TeardownReader,
  ) {}

  async answer(signal: 'approve' | 'reject', id: string, input: ApproveInput, hub: HubOf): Promise<Teardown> {
    const snapshot = await this.reader.read(id);
    const { teardown, summary, ledger } = snapshot;
    const { gate = summary.gate?.name, digest = summary.gate?.digest, reason, namespace } = input;
    const refuse = (why: string): Refusal => new Refusal('GateMismatch', `Cannot ${signal} ${id}: ${why}.`);
    if (!summary.gate)
      throw refuse(`it is ${teardown.state}, and ${objectionTo(summary, { gate: 'plan', digest: '' })}`);
    if (signal === 'reject' && input.only) throw new Refusal('BadUsage', 'A gate is rejected as a whole.');
    const naming = { namespace, hub: () => hub(snapshot) };
    const resolve = async (part: NamedPart): Promise<Part> => {
      if (part.reason !== undefined) refuseUnknownRisk(part.reason);
      if (!('object' in part)) return part;
      const object = await findNamed(part.object, shownDamage(summary, ledger), naming);
      if (!object) throw refuse(`the ${gate} gate does not show ${describeName(part.object, namespace)}`);
      return { ...part, object };
    };
    const named = parseInput(VERBS.approve.body.pick({ only: true }), { only: input.only }).only;
    const only = named && (await Promise.all(named.map(resolve)));
    const answer = parseInput(answerSchema, { gate, digest, reason, only, ...personOf(input) });
    const objection = objectionToApproval(summary, ledger, answer);
    if (objection) throw refuse(objection);

    await (await this.backend()).client.workflow.getHandle(summary.id).signal(signal, answer);
    const after = await this.untilSeen(id);
    const ignored = after.summary.ignoredSignals.at(-1);
    const taken =
      signal === 'approve'
        ? after.summary.approvals.length > summary.approvals.length
        : after.summary.cancel?.rejection;
    if (!taken && ignored && ignored.at !== summary.ignoredSignals.at(-1)?.at) throw refuse(ignored.why);
    return after.teardown;
  }

  /** A batch passes it to each of its open teardowns whose member has the workload. */
  async leave(id: string, input: LeaveInput, hub: HubOf): Promise<Teardown> {
    const backend = await this.backend();
    const snapshot = await this.reader.read(id, { withItems: true });
    const items = kindOf(snapshot.summary).scope === 'roster' ? snapshot.teardown.items?.filter(isOpen) : undefined;
    const runs = items?.length ? await Promise.all(items.map((item) => this.reader.read(item.id))) : [snapshot];
    const open = runs.filter(({ summary }) => !objectionToLeaving(summary));
    const orders: { id: string; payload: LeaveRequest }[] = [];
    for (const run of open.length > 0 ? open : runs) {
      const payload = await leavePayload(backend, run, () => hub(snapshot), input);
      if (payload) orders.push({ id: run.summary.id, payload });
    }
    if (orders.length === 0) {
      const what = `${describeName(input.object, input.namespace)} in ${snapshot.teardown.target.name}`;
      throw new Refusal('UnknownTarget', `The hub places no ${what}. It may have moved already.`);
    }
    for (const order of orders) await backend.client.workflow.getHandle(order.id).signal('leave', order.payload);
    for (const order of orders) {
      const after = await this.untilSeen(order.id);
      const isTaken = after.summary.left?.some(({ object }) => addressOf(object) === addressOf(order.payload.object));
      const objection = objectionToLeaving(after.summary);
      if (objection && !isTaken && !after.hasUnseenRequest)
        throw new Refusal('TooLate', `Cannot leave a workload of ${order.id}: ${objection}.`);
    }
    return this.reader.status(id);
  }

  async skip(id: string, input: SkipInput): Promise<Teardown> {
    const payload = parseInput(skipSchema, { cluster: input.cluster, reason: input.reason, ...personOf(input) });
    const { summary, ledger } = await this.reader.read(id);
    const objection = objectionToSkipping(summary, ledger, payload.cluster);
    if (objection)
      throw new Refusal(
        summary.ended ? 'TooLate' : 'BadUsage',
        `Cannot skip ${payload.cluster} in ${id}: ${objection}.`,
      );
    await (await this.backend()).client.workflow.getHandle(summary.id).signal('skip', payload);
    return (await this.untilSeen(id)).teardown;
  }

  async override(id: string, input: OverrideInput): Promise<Teardown> {
    const payload = parseInput(overrideSchema, { reason: input.reason, ...personOf(input) });
    const { teardown, summary } = await this.reader.read(id);
    if (!isOpen(teardown)) throw new Refusal('TooLate', `Cannot override ${id}: it is ${teardown.state}.`);
    await (await this.backend()).client.workflow.getHandle(summary.id).signal('override', payload);
    return (await this.untilSeen(id)).teardown;
  }

  /** What can be sent by hand now, from the Temporal UI or CLI. Empty without a key, as no code is needed then. */
  async byHand(summary: Summary): Promise<HandSignals> {
    const { server } = await this.backend();
    const { gate, ended } = summary;
    if (!server.key || ended) return {};
    const { by } = personOf({});
    return {
      ...(gate && {
        answer: { gate: gate.name, digest: gate.digest, by, code: server.key.answerCode(summary, gate.digest) },
      }),
      ...(isPaused(summary) && { unpause: { by, code: server.key.unpauseCode(summary) } }),
    };
  }

  async pause(id: string, input: PauseInput): Promise<Teardown> {
    const snapshot = await this.reader.read(id);
    const payload = pausePayload(snapshot, input);
    await (await this.backend()).client.workflow.getHandle(snapshot.summary.id).signal('pause', payload);
    const seen = await this.untilSeen(id);
    // It may have passed its point of no return meanwhile.
    pausePayload(seen, input);
    for (const deadline = Date.now() + (seen.hasUnseenRequest ? 0 : SEEN_WITHIN_MS); ; await sleep(POLL_MS)) {
      const teardown = await this.reader.status(id);
      if (hasStopped(teardown) || Date.now() >= deadline) return teardown;
    }
  }

  async unpause(id: string, input: UnpauseInput): Promise<Teardown> {
    const payload = unpausePayload(input);
    const { teardown } = await this.reader.read(id);
    if (!isOpen(teardown)) return teardown;
    await (await this.backend()).client.workflow.getHandle(teardown.id).signal('unpause', payload);
    return (await this.untilSeen(id)).teardown;
  }

  async cancel(id: string, input: CancelInput): Promise<Teardown> {
    const { reason, ...person } = input;
    const { client, server } = await this.backend();
    const { teardown } = await this.reader.read(id);
    const tooLate = new Refusal(
      'TooLate',
      `${id} is past the point of no return: ${teardown.target.name} ${outcomeOf(teardown)}.`,
    );
    if (teardown.pastPointOfNoReturn) throw tooLate;
    if (!isOpen(teardown)) return teardown;
    await client.workflowService.requestCancelWorkflowExecution({
      namespace: server.namespace,
      workflowExecution: { workflowId: teardown.id },
      requestId: randomUUID(),
      identity: identityOf(personOf(person)),
      reason: parseInput(reasonSchema.optional(), reason),
    });
    const after = (await this.untilSeen(id)).teardown;
    if (after.pastPointOfNoReturn) throw tooLate;
    return after;
  }

  /** A request is safe in the history at once, but shows only when a worker has taken it in. */
  private async untilSeen(id: string): Promise<Snapshot> {
    const follower = new Follower();
    let snapshot = await this.reader.read(id, { follower });
    const served = await this.reader.ensureWorker(taskQueueOf(snapshot.summary.request.hub.id));
    const deadline = Date.now() + (served ? SEEN_WITHIN_MS : 0);
    while (
      (snapshot.hasUnseenRequest || snapshot.mayHideRequest) &&
      isOpen(snapshot.teardown) &&
      Date.now() < deadline
    ) {
      await sleep(POLL_MS);
      snapshot = await this.reader.read(id, { follower });
    }
    return snapshot;
  }
}
