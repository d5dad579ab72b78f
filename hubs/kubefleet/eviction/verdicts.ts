// A binding goes as a whole, so the judge's answers on its objects are put together.
import { referenceTo } from '../../../kube/objects.js';
import type { Cause, MoveFacts } from '../../../model/evidence/facts.js';
import { foresee, isStuck, judgeRelease, judgeStart, type Verdict } from '../../../model/evidence/judge.js';
import type { Proof } from '../../../model/evidence/proof.js';
import { addressOf, addressOnHub, type Reference } from '../../../model/reference.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { accepts, clear, clockOf, signed } from '../../../reconcile/evidence/verdicts.js';
import { isCalling } from '../../../reconcile/hooks/calls.js';
import type { Binding, Placement } from '../api/objects.js';
import type { HubSnapshot } from '../api/snapshot.js';
import type { Case } from './facts.js';
import { promptHeartbeat } from './life.js';

/** Something for the outage gate. */
export interface Ask extends Cause {
  object: Reference;
}

/** By address. */
export type Proofs = Map<string, Proof>;

export interface Weighing {
  /** Unset while anything but a sign of life is missing. */
  proofs?: Proofs;
  unconfirmed: { object: Reference; facts: MoveFacts }[];
}

export function acceptsAll(pass: MemberPass, asks: Ask[]): boolean {
  return asks.map((ask) => accepts(pass, ask.object, [ask])).every(Boolean);
}

export function asksBeforeStart(cases: Case[]): Ask[] {
  return cases.flatMap(({ object, facts }) => judgeStart(facts).asks.map((cause) => ({ ...cause, object })));
}

/** Those that bear on the object: its own, and its placement's. */
export function about<T extends { object: Reference }>(asks: T[], object: Reference, placement: Placement): T[] {
  const addresses = [object, referenceTo(placement)].map(addressOnHub);
  return asks.filter((ask) => addresses.includes(addressOnHub(ask.object)));
}

export function signAll(pass: MemberPass, proofs: Proofs, cases: Case[], asks: Ask[], placement: Placement): Proofs {
  const signedOf = ({ object }: Case): [string, Proof][] => {
    const proof = proofs.get(addressOf(object));
    const approved = [...about(asks, object, placement), ...(proof?.approved ?? []).map((reason) => ({ reason }))];
    return proof ? [[addressOf(object), signed(pass, proof, approved, object, referenceTo(placement))]] : [];
  };
  return new Map(cases.flatMap(signedOf));
}

const ifAlive = (facts: MoveFacts): MoveFacts => ({
  ...facts,
  staying: facts.staying.map((copy) => (copy.life === 'awaited' ? { ...copy, life: 'alive' } : copy)),
});

/** What would be asked if things stayed as they are. */
export function foreseen(cases: Case[]): Ask[] {
  return cases.flatMap(({ object, facts, leftOut }) => {
    const cause = leftOut ? undefined : foresee(ifAlive(facts));
    return cause ? [{ ...cause, object }] : [];
  });
}

/** For a wait that nothing on the hub dates. */
export function waitingSince(pass: MemberPass, key: string): string {
  return new Date(pass.now - pass.session.waitTracker.ageOf(key)).toISOString();
}

function restsOnLife(verdict: Verdict, unaided: Verdict): boolean {
  if (unaided.answer === 'proven') return false;
  return verdict.answer === 'proven' || verdict.cause.readyAfter !== unaided.cause.readyAfter;
}

/** Notes each wait, and asks about what is stuck. */
export function weigh(pass: MemberPass, cases: Case[], since: string): Weighing {
  const clock = clockOf(pass, since);
  const proofs: Proofs = new Map();
  const unconfirmed: Weighing['unconfirmed'] = [];
  const judged = cases.filter(({ leftOut }) => !leftOut);
  for (const { object, facts } of judged) {
    // Signs of life are sought only before a write, so a gate's numbers must not come and go with them.
    const [verdict, unaided] = [judgeRelease(ifAlive(facts), clock), judgeRelease(facts, clock)];
    if (restsOnLife(verdict, unaided)) unconfirmed.push({ object, facts });
    const givenUp = verdict.answer !== 'proven' && pass.givesUpWaiting(clock.waitedMs) ? verdict.cause : undefined;
    if (givenUp) {
      const message = 'its replacement was not seen ready';
      pass.ledger.put('receipt.warnings', { object, reason: 'ReplacementNotReady', message });
    }
    const proof = givenUp
      ? signed(pass, { code: 'Approved' }, [givenUp], object)
      : clear(pass, object, verdict, [], since);
    if (proof) proofs.set(addressOf(object), proof);
  }
  return { proofs: proofs.size === judged.length ? proofs : undefined, unconfirmed };
}

/** The last check before a write, as a sign of life is soon stale. A lost member's copy has nothing left to lose. */
export function confirm(
  pass: MemberPass,
  snapshot: HubSnapshot,
  { proofs, unconfirmed }: Weighing,
): Proofs | undefined {
  if (!proofs || unconfirmed.length === 0 || pass.isMemberLost) return proofs;
  const awaitedBy = ({ staying }: MoveFacts): string[] =>
    staying.filter(({ life }) => life === 'awaited').map(({ cluster }) => cluster);
  for (const { object, facts } of unconfirmed) {
    const message = `the next sign of life of ${awaitedBy(facts).join(' or ')} is awaited`;
    const cause = {
      reason: 'TargetUnconfirmed',
      message,
      remedy: "Name its kubeconfig under the config's members",
    } as const;
    clear(pass, object, { answer: 'wait', cause, imminent: true }, []);
  }
  for (const name of new Set(unconfirmed.flatMap(({ facts }) => awaitedBy(facts)))) {
    const cluster = snapshot.cluster(name);
    if (cluster && !pass.intents.some(({ object }) => object.uid === cluster.internal?.metadata.uid))
      promptHeartbeat(pass, cluster);
  }
  return undefined;
}

class Confirmations extends Map<string, number> {}
/** Longer than the usual minute between heartbeats, or targets that beat out of phase would never all count. */
const CONFIRMED_FOR_MS = 90_000;

/** A hook may send traffic to the targets, so it too waits for their signs of life. Those do not all come at once. */
export function confirmForHook(
  pass: MemberPass,
  snapshot: HubSnapshot,
  { metadata }: Binding,
  weighing: Weighing,
): void {
  const confirmations = pass.session.cache(Confirmations);
  const isRecent = pass.now - (confirmations.get(metadata.uid) ?? 0) < CONFIRMED_FOR_MS;
  if (isCalling(pass, { at: 'before-release', cluster: snapshot.name })) return;
  if (weighing.unconfirmed.length === 0 || (!isRecent && confirm(pass, snapshot, weighing)))
    confirmations.set(metadata.uid, pass.now);
}

/** For a wait on the hub: true once it has lasted for --stuck-after, and going on regardless is approved. */
export function outlasts(pass: MemberPass, ask: Ask, key: string): boolean {
  const since = waitingSince(pass, `${ask.reason} ${key}`);
  if (isStuck(clockOf(pass, since))) return acceptsAll(pass, [ask]);
  clear(pass, ask.object, { answer: 'wait', cause: ask }, [], since);
  return false;
}
