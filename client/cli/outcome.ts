import { AGAINST_DESTROYING } from '../../model/account.js';
import { mayLeave, mayReject } from '../../model/choices.js';
import { pageOf } from '../../model/console-links.js';
import { kindOf } from '../../model/kinds.js';
import { PASSED_OVER } from '../../model/protection.js';
import { describe } from '../../model/reference.js';
import { WAIVABLE } from '../../model/safety.js';
import { shellWord } from '../../model/shell.js';
import { MARKS_RELEASED, NOT_AN_ORPHAN } from '../../model/sweep.js';
import { isDeletion, isOpen, type Teardown } from '../../model/teardown.js';
import type { Location } from '../unmoor.js';
import { EXIT } from './exit-codes.js';
import type { Flags } from './flags.js';

type Demands = Pick<Flags, 'strict' | 'requireSafe'>;

const WORST_FIRST = [EXIT.failed, EXIT.open, EXIT.cancelled, EXIT.short];

export function exitCodeOf(teardown: Teardown, demands: Demands): number {
  const { state, receipt, items, calledOff } = teardown;
  const { strict, requireSafe } = demands;
  const incomplete = receipt.abandoned.length + receipt.recreated.length > 0 || receipt.verification === 'unverified';
  // A cluster's failure was a person's to deal with, who has skipped it or had it tried again.
  if (kindOf(teardown).takesTurns && state === 'completed') {
    const isShort = incomplete || teardown.clusters?.some(({ phase, notRestored }) => phase !== 'done' || notRestored);
    return (strict && isShort) || requireSafe ? EXIT.short : EXIT.ok;
  }
  if (items && !isDeletion(teardown) && !kindOf(teardown).takesTurns && !kindOf(teardown).handsOver) {
    const own = state === 'completed' ? EXIT.ok : exitCodeOf({ ...teardown, items: undefined }, {});
    const codes = [own, ...items.map((item) => exitCodeOf(item, demands))];
    return WORST_FIRST.find((code) => codes.includes(code)) ?? EXIT.ok;
  }
  if (isOpen(teardown)) return EXIT.open;
  // Leaving a living member alone is what --only-dead asks for. It is not safe to destroy, though.
  if (calledOff?.code === 'MemberAlive' || calledOff?.code === PASSED_OVER) return requireSafe ? EXIT.short : EXIT.ok;
  if (calledOff?.code === MARKS_RELEASED || calledOff?.code === NOT_AN_ORPHAN) return EXIT.ok;
  if (state === 'failed' || state === 'cancelled') return EXIT[state];
  // An uncordon verifies nothing in the member, and is short only of what it could not move back.
  if (kindOf(teardown).returnsMember) return (strict && receipt.kept.length > 0) || requireSafe ? EXIT.short : EXIT.ok;
  return (strict && incomplete) || (requireSafe && !receipt.safeToDestroy) ? EXIT.short : EXIT.ok;
}

export function leftoverWarnings(teardown: Teardown): string[] {
  const { state, receipt, counts, target } = teardown;
  const { scope, removesMember, drainsMember, handsOver } = kindOf(teardown);
  if (state !== 'completed') return [];
  const unjoin = (handsOver && teardown.items?.find((it) => kindOf(it).removesMember)) || teardown;
  const series = receipt.staleSeries.reduce((sum, { count }) => sum + count, 0);
  return [
    (removesMember || drainsMember || handsOver) &&
      receipt.verification !== 'verified' &&
      (receipt.verification === 'attested'
        ? `${target.name} was not seen: its cleanup is attested.`
        : `The cleanup of ${target.name} is unverified.`),
    counts['receipt.abandoned'] &&
      `${counts['receipt.abandoned']} abandoned${isDeletion(teardown) || drainsMember || teardown.options.keepOld ? ': the receipt lists each' : `. If the member comes back, unmoor verify ${unjoin.id} --member-kubeconfig FILE checks it, and --delete cleans it`}.`,
    ...receipt.recreated.map((object) => `${describe(object)} has been made again, and is not touched.`),
    counts['receipt.kept'] && `${counts['receipt.kept']} kept: the receipt lists each, with the reason.`,
    counts['receipt.held'] &&
      `It is not safe to destroy: the receipt lists ${counts['receipt.held']} under "${AGAINST_DESTROYING}".${waiveHint(teardown)}`,
    series > 0 && `${series} metric series still name ${scope === 'orphans' ? 'clusters that are gone' : target.name}.`,
    ...receipt.warnings.map(({ object, message }) => `${describe(object)}: ${message}`),
  ].flatMap((warning) => (warning ? [`Warning: ${warning}`] : []));
}

function waiveHint({ receipt: { held = [] } }: Teardown): string {
  const causes = WAIVABLE.filter((it) => held.some(({ cause }) => cause === it));
  const wouldDo = held.every(({ cause }) => causes.some((it) => it === cause));
  return wouldDo ? ` To accept that, repeat the command with --waive ${causes.join(',')}.` : '';
}

/** The teardown's pages in the console and the Temporal UI. */
export function linksTo(id: string, { uiUrl, consoleUrl }: Location): string[] {
  return [
    ...(consoleUrl ? [`Console: ${pageOf(consoleUrl, id)}`] : []),
    ...(uiUrl ? [`Temporal UI: ${uiUrl}/${encodeURIComponent(id)}`] : []),
  ];
}

/** How to go on with a teardown that is left open. */
export function nextSteps(
  teardown: Teardown,
  { embedded, consoleUrl }: Location,
  { stateDir, server }: { stateDir?: string; server?: string } = {},
): string[] {
  const { id, gate, paused } = teardown;
  const where = server ? ` --server ${shellWord(server)}` : stateDir ? ` --state-dir ${shellWord(stateDir)}` : '';
  const command = (words: string): string => `unmoor ${words}${where}`;
  const parts = (gate?.parts ?? []).map(
    ({ reason, digest }) => `  Part:    ${command(`approve ${id} --only ${shellWord(reason)} --digest ${digest}`)}`,
  );
  const answers = gate
    ? [
        ...(consoleUrl ? [`  Console: ${pageOf(consoleUrl, id, 'gate')}`] : []),
        `  Approve: ${command(`approve ${id} --digest ${gate.digest}`)}`,
        ...(parts.length > 1 ? parts : []),
        ...(gate.parts && gate.objects.length > 1
          ? [`  One:     ${command(`approve ${id} --only TYPE/NAME -n NAMESPACE`)}`]
          : []),
        ...(mayLeave(teardown) ? [`  Leave:   ${command(`leave ${id} TYPE/NAME -n NAMESPACE`)}`] : []),
        ...(mayReject(teardown) ? [`  Reject:  ${command(`reject ${id}`)}`] : []),
      ]
    : [];
  return [
    `${id} is still open${gate ? `, at the ${gate.name} gate` : ''}.`,
    ...answers,
    paused ? `  Unpause: ${command(`unpause ${id}`)}` : `  Resume:  ${command(`resume ${id}`)}`,
    ...(embedded
      ? [`It advances only while an unmoor process runs on its state folder, such as ${command('worker')}.`]
      : []),
  ];
}
