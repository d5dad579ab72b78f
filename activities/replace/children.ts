import type { TeardownRecord } from '../../history/read.js';
import { teardownId } from '../../model/digest.js';
import type { Item } from '../../model/lists.js';
import type { GateName, TeardownRequest } from '../../model/request.js';
import type { Summary } from '../../model/summary.js';
import { approvalsBy, followChild } from '../child.js';
import { type Approvals, signatureOf } from '../supervisor.js';
import type { ReplacePass } from './pass.js';

export type ChildKind = 'drain' | 'unjoin' | 'uncordon';

/** What approving a replace's plan, or its point of no return, says of its teardowns' gates. */
const IMPLIED: Record<ChildKind, Partial<Record<GateName, string[]>>> = {
  drain: { plan: ['Drained'] },
  unjoin: { final: ['PointOfNoReturn'] },
  uncordon: { plan: ['Restored', 'Uncordoned'] },
};

export function itemOf({ request: { hub, target } }: Summary, kind: ChildKind): Item {
  return { id: teardownId(kind, hub.id, target), target };
}

const turnOf = ({ startedAt }: Summary, tries = 1): string => `${startedAt}/${tries}`;

export function requestFor(summary: Summary, kind: ChildKind, tries?: number): TeardownRequest {
  const { soakMs: _soakMs, keepOld: _keepOld, ...options } = summary.request.options;
  return {
    ...summary.request,
    approve: [],
    waive: summary.waivers?.map(({ reason }) => reason),
    proceed: true,
    batch: { id: summary.id, leaving: [], turn: turnOf(summary, tries) },
    // Past the point of no return nothing could end a pause.
    options: { ...options, requireApproval: [], ...(kind !== 'drain' && { notAfter: undefined }) },
  };
}

/** The id of its run, once it has ended. */
export function endedRunOf({ ledger, summary }: ReplacePass, kind: ChildKind): string | undefined {
  return ledger.find('items', itemOf(summary, kind))?.runId;
}

export async function runChild(pass: ReplacePass, kind: ChildKind, calledOff = false): ReturnType<typeof followChild> {
  const { summary, hub } = pass;
  const [item, tries] = [itemOf(summary, kind), kind === 'unjoin' ? pass.record.tries : undefined];
  const begin = (last?: TeardownRecord): TeardownRequest => {
    const request = requestFor(summary, kind, tries);
    if (kind !== 'uncordon') return { ...request, ...(kind === 'drain' && interruptedBefore(last)) };
    const options = { ...request.options, stopFirst: undefined, restore: hub.restoring !== undefined };
    return { ...request, options, interrupted: [endedRunOf(pass, 'drain') ?? ''] };
  };
  const approvals = approvalsFor(pass, kind, item.id);
  const child = await followChild(pass, { item, kind, turn: turnOf(summary, tries), approvals, begin }, calledOff);
  pass.facts.amendmentsPassedOn = summary.amendments;
  return child;
}

function interruptedBefore(last?: TeardownRecord): Pick<TeardownRequest, 'interrupted'> {
  const isLost = last?.summary.failure?.code === 'Interrupted';
  return isLost ? { interrupted: [...(last.summary.request.interrupted ?? []), last.runId] } : {};
}

function approvalsFor(pass: ReplacePass, kind: ChildKind, teardown: string): Approvals {
  return approvalsBy(pass, {
    // What was approved before the edits holds for the drain. Giving the cluster up, or going back, is asked anew.
    shown: (gate, damage) =>
      gate === 'plan' || (gate === 'outage' && kind === 'drain') ? damage : { ...damage, teardown },
    implied(gate, damage) {
      if (!IMPLIED[kind][gate]?.includes(damage.reason)) return undefined;
      // A protected cluster's drain has a final gate too, and that answer is none for the unjoin.
      return gate === 'final' ? pass.damage.signerOf(gate, damage) : signatureOf(pass.summary, gate);
    },
  });
}
