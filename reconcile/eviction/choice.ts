import { type PartialObject, referenceTo } from '../../kube/objects.js';
import type { KeptCode } from '../../model/kept.js';
import { kindOf } from '../../model/kinds.js';
import { matcherOf } from '../../model/label-selector.js';
import type { Entry, Risk } from '../../model/lists.js';
import type { Reason } from '../../model/reasons.js';
import { addressOnHub, describe, type Reference } from '../../model/reference.js';
import { Refusal } from '../../model/refusal.js';
import type { LeaveRequest, UnjoinOptions } from '../../model/request.js';
import { isContainer, isCustom, roleOf } from '../../model/roles.js';
import { keptCodeOf } from '../../model/stored-sentences.js';
import { shortened } from '../../model/text.js';
import { TIMINGS } from '../../model/timings.js';
import type { MemberPass } from '../adapter/contract.js';
import type { Manifest } from '../adapter/manifest.js';
import { Needs } from './needs.js';

/** What the operator wants done with the workloads. */
export interface Wishes extends Partial<Pick<UnjoinOptions, 'keepWorkloads' | 'keep' | 'stopFirst'>> {
  /** What earlier passes chose to keep. A workload's needs outlive the hub's record of the workload. */
  keptBefore?: Entry[];
  /** What the approved plan moves. */
  moving?: Reference[];
  /** The cluster that is to take the member's place. */
  successor?: string;
}

export function wishesOf({ options: asked, ledger, summary }: MemberPass): Wishes {
  const options = { ...asked, successor: summary.request.successor?.name };
  const named = kindOf(summary).removesMember
    ? (summary.left ?? []).map((it) => ({ ...it.object, reason: leftBy(it) }))
    : [];
  if (!options.keep && named.length === 0) return options;
  if (summary.steps[0]?.state !== 'done') return { ...options, keptBefore: named };
  const keptBefore = ledger
    .items('inventory')
    .filter((placed) => keptCodeOf(placed) === 'KeepSelector')
    .map(({ keep, ...object }) => ({ ...object, reason: keep }));
  const addresses = new Set(named.map(addressOnHub));
  const moving = ledger.items('plan.move').filter((object) => !addresses.has(addressOnHub(object)));
  return { ...options, keptBefore: [...keptBefore, ...named], moving };
}

export function leftBy({ by, reason }: LeaveRequest): string {
  return `left by ${by}${reason ? `: ${shortened(reason, 200)}` : ''}`;
}

export function unmatched(target: Reference, flag: string, reason: Reason): Risk {
  const message = `${flag} matches no workload in ${target.name}; it goes by a workload's own labels, not by its Pods'`;
  return { object: target, reason, message };
}

export function isWorkload(object: Reference): boolean {
  return roleOf(object) === 'workload' || isCustom(object);
}

const matcher = (selector?: string): ((manifest: Manifest) => boolean) => {
  const match = matcherOf(selector === undefined ? [] : [selector]);
  return ({ marks }) => match(marks) !== undefined;
};

/** Which of the objects in a member stay there, and which must stop before they start elsewhere. The same on every hub. */
export class Choice {
  private readonly reasons = new Map<string, string>();
  private readonly shared = new Set<string>();
  private readonly matchesKeep: (manifest: Manifest) => boolean;
  private readonly matchesStopFirst: (manifest: Manifest) => boolean;

  /** `knownNeeds` is what the hub itself knows an object to need, by address. */
  constructor(
    readonly wishes: Wishes,
    private readonly manifests: Manifest[],
    knownNeeds?: () => Map<string, string[]>,
  ) {
    const { keep, stopFirst, keptBefore = [], moving = [] } = wishes;
    [this.matchesKeep, this.matchesStopFirst] = [matcher(keep), matcher(stopFirst)];
    if (keep === undefined && keptBefore.length === 0) return;

    for (const { reason = '--keep matched it', ...object } of keptBefore)
      this.reasons.set(addressOnHub(object), reason);
    const choose = (address: string, reason: string): void =>
      void this.reasons.set(address, this.reasons.get(address) ?? `--keep ${reason}`);
    for (const manifest of manifests.filter((it) => !isContainer(it.object) && this.matchesKeep(it)))
      choose(addressOnHub(manifest.object), `${keep} matches it`);

    const needs = new Needs(manifests, knownNeeds?.());
    const isChosen = ({ object }: Manifest): boolean => this.reasons.has(addressOnHub(object));
    for (const [address, root] of needs.closureOf(manifests.filter(isChosen)))
      choose(address, `keeps ${describe(root)}, which needs it`);
    const movers = manifests.filter((manifest) => !isChosen(manifest));
    for (const address of [...needs.closureOf(movers).keys(), ...moving.map(addressOnHub)]) this.shared.add(address);
  }

  /** Why it stays running in the member, if it does. */
  reasonToKeep(object: Reference): string | undefined {
    if (this.wishes.keepWorkloads) return '--keep-workloads';
    return this.reasons.size > 0 ? this.reasons.get(addressOnHub(object)) : undefined;
  }

  codeToKeep(object: Reference): KeptCode | undefined {
    if (this.reasonToKeep(object) === undefined) return undefined;
    return this.wishes.keepWorkloads ? 'KeepWorkloads' : 'KeepSelector';
  }

  /** It stays, and nothing that moves needs it, so no replacement is waited for. */
  onlyStays(object: Reference): boolean {
    return this.reasonToKeep(object) !== undefined && !this.shared.has(addressOnHub(object));
  }

  stopsFirst(manifest: Manifest): boolean {
    return isWorkload(manifest.object) && this.matchesStopFirst(manifest);
  }

  /** A selector that matches no workload is most likely misspelt. */
  cautions(target: Reference): Risk[] {
    const { keep, stopFirst } = this.wishes;
    const workloads = this.manifests.filter(({ object }) => isWorkload(object));
    const kept = keep === undefined ? [] : workloads.filter(({ object }) => this.reasonToKeep(object));
    const opaque = kept.filter(({ object }) => isCustom(object));
    return [
      ...(keep !== undefined && kept.length === 0 ? [unmatched(target, `--keep ${keep}`, 'KeepMatchesNothing')] : []),
      ...(stopFirst !== undefined && !workloads.some(this.matchesStopFirst)
        ? [unmatched(target, `--stop-first ${stopFirst}`, 'StopFirstMatchesNothing')]
        : []),
      ...opaque.map(({ object }): Risk => ({
        object,
        reason: 'NeedsUnknown',
        message: 'what a custom kind needs is not fully known: let --keep match its operator and whatever else it uses',
      })),
    ];
  }
}

export function startsElsewhereToo(object: Reference): Risk {
  const message = 'it stays running in the member, and the hub, which no longer counts that copy, starts another';
  return { object, reason: 'KeptAndReplaced', message };
}

/** A wish that cannot be met. Its message says what to change. */
export function conflictOver(object: Reference, message: string): Risk {
  return { object, reason: 'ConflictingChoice', message };
}

export function keptAndStopped(object: Reference, reasonToKeep: string): Risk {
  const why = `it matches --stop-first, but stays running (${reasonToKeep}) while the hub starts it elsewhere`;
  return conflictOver(object, `${why}. Narrow one of the two`);
}

export function refuseConflicts({ options }: MemberPass, conflicts: Risk[]): void {
  if (options.keepWorkloads && options.keep !== undefined)
    throw new Refusal('BadUsage', '--keep-workloads keeps everything, and --keep only what matches. Give one of them.');
  const [first] = conflicts;
  if (!first) return;
  const more = conflicts.length > 1 ? ` The same goes for ${conflicts.length - 1} more.` : '';
  throw new Refusal(first.reason, `${describe(first.object)}: ${first.message}.${more}`);
}

/** The selectors go by what a Work carries, so a binding whose Work is still to come is given time for that. */
export function awaitsLabels(pass: MemberPass, binding: PartialObject): boolean {
  const { options, session } = pass;
  if ((options.keep ?? options.leave ?? options.stopFirst) === undefined || pass.health.down) return false;
  if (session.waitTracker.ageOf(`labels ${binding.metadata.uid}`) >= TIMINGS.stuckMs) return false;
  const message = 'the hub has yet to make its Work, whose labels decide its fate';
  pass.wait({ object: referenceTo(binding), reason: 'WorkPending', message, remedy: 'Wait.', imminent: true });
  return true;
}

/** For one that arises once the teardown is under way. */
export function awaitResolution(pass: MemberPass, conflict: Risk): void {
  pass.wait({ ...conflict, remedy: 'Change its labels or its placement, or cancel.', atOnce: true });
}
