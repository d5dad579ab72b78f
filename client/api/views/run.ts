import { failedStepOf, remarksOnEnd, safetyOf, verificationOf } from '../../../model/account.js';
import { addTo } from '../../../model/cascade/graph.js';
import { Ledger } from '../../../model/ledger.js';
import type { Blocker, Item } from '../../../model/lists.js';
import { objectionToPause } from '../../../model/pause.js';
import { describe } from '../../../model/reference.js';
import { isStopping, type Summary, supervisorOf } from '../../../model/summary.js';
import { isOpen, present, shortenLists, type Teardown } from '../../../model/teardown.js';
import { titleOf } from '../../../model/title.js';
import type { Brief, RunView } from '../schemas/views.js';
import { onCancel } from './consequences.js';
import { gateViewOf } from './gate.js';
import { Listings, receiptListings } from './listings.js';
import { planViewOf } from './plan.js';

const [BLOCKERS_SHOWN, OBJECTS_SHOWN, LOSSES_IN_A_HEADLINE] = [20, 5, 3];

/** All of a run's view that is the same for every caller. */
export interface SharedView {
  view: Omit<RunView, 'blockers' | 'may' | 'mayAnswer'>;
  /** Those with one cause together. */
  blockers: { first: Blocker; count: number; objects: Blocker['object'][] }[];
  listings: Listings;
  /** Without its lists. */
  teardown: Teardown;
  /** An exported receipt has only a name, which does not tell its hub. */
  hub: { name: string; id: string };
  items: Item[];
}

/** From the summary alone, so a list of runs reads no history. */
export function briefOf(summary: Summary): Omit<Brief, 'mayAnswer'> {
  const brief = outline(present(summary, new Ledger(), 0));
  return { ...brief, blockerCount: summary.ended ? 0 : (summary.counts.blockers ?? 0), parent: supervisorOf(summary) };
}

function outline(teardown: Teardown): Omit<Brief, 'mayAnswer'> {
  const { id, run, kind, target, hub, state, requestedBy, reason, startedAt, endedAt, steps, gate } = teardown;
  return {
    ...{ id, run, kind, target, hub, state, requestedBy, reason, startedAt, endedAt },
    title: titleOf(teardown),
    step: isOpen(teardown) ? steps.find((it) => it.state === 'running') : undefined,
    gateName: gate?.name,
    expiresAt: gate?.expiresAt,
    blockerCount: 0,
    paused: teardown.paused !== undefined,
  };
}

/** `teardown` has its lists in full. An exported receipt has no `record`. */
export function sharedViewOf(teardown: Teardown, record?: { summary: Summary; ledger: Ledger }): SharedView {
  const { summary, ledger } = record ?? {};
  const { steps, pastPointOfNoReturn, failure } = teardown;
  const listings = new Listings();
  const plan = planViewOf(teardown, listings, record);
  const gate = record && gateViewOf(teardown, record, plan, listings);
  const blockers = isOpen(teardown) ? groupBlockers(teardown.blockers) : [];
  const items = ledger?.sorted('items') ?? [];
  const losses = [...(gate?.losses ?? []), ...(gate?.foreseen ?? [])].map(({ title, cost }) => cost ?? title);
  const more = losses.splice(LOSSES_IN_A_HEADLINE).length;
  const first = blockers[0]?.first;
  const headline = gate
    ? [...losses, ...(more > 0 ? [`${more} more`] : [])].join(' · ')
    : first && `${describe(first.object)}: ${first.message}`;
  const view: SharedView['view'] = {
    ...(summary ? briefOf(summary) : outline(teardown)),
    headline: headline || undefined,
    steps,
    failedStep: failedStepOf(teardown)?.name,
    remarks: [...remarksOnEnd(teardown), ...(failure ? [`Failed: ${failure.message}`] : [])],
    pastPointOfNoReturn,
    pausable: summary !== undefined && !objectionToPause(summary),
    cancellable: summary !== undefined && !summary.ended && !pastPointOfNoReturn && !isStopping(summary),
    onCancel: onCancel(teardown, summary),
    gate,
    plan,
    itemCount: items.length,
    receipt: { verdicts: verdictsOn(teardown), listings: receiptListings(teardown, listings) },
  };
  const hub = summary?.request.hub ?? { name: teardown.hub, id: '' };
  return { view, blockers, listings, teardown: shortenLists(teardown, 0), hub, items };
}

function groupBlockers(blockers: Blocker[]): SharedView['blockers'] {
  const groups = new Map<string, Blocker[]>();
  for (const blocker of blockers) addTo(groups, `${blocker.message}\n${blocker.remedy}`, blocker);
  return [...groups.values()].slice(0, BLOCKERS_SHOWN).map((group) => ({
    first: group.reduce((a, b) => (b.since < a.since ? b : a)),
    count: group.length,
    objects: group.slice(0, OBJECTS_SHOWN).map(({ object }) => object),
  }));
}

/** Only for one that has completed: until then, nothing has been verified. */
function verdictsOn(teardown: Teardown): RunView['receipt']['verdicts'] {
  const { state, receipt } = teardown;
  if (state !== 'completed') return [];
  return [
    ...verificationOf(teardown).map((text) => ({ good: receipt.verification === 'verified', text })),
    ...safetyOf(teardown).map((answer) => ({ good: receipt.safeToDestroy, text: `Safe to destroy: ${answer}.` })),
  ];
}
