import { AGAINST_DESTROYING, changesOf, type EntryList, safetyOf } from '../../model/account.js';
import { blockerLine, stepLine } from '../../model/details.js';
import { remarksOn, withCost } from '../../model/evidence/proof.js';
import { describeCall } from '../../model/hooks.js';
import type { Entry, Risk } from '../../model/lists.js';
import { describeParts } from '../../model/parts.js';
import { NOT_RECORDED } from '../../model/person.js';
import { describe } from '../../model/reference.js';
import { describeClusters } from '../../model/roll/clusters.js';
import type { Teardown } from '../../model/teardown.js';
import { literal, utc } from '../../model/text.js';
import { titleOf } from '../../model/title.js';
import { renderTeardown } from './render.js';

/** A ticket takes only so much. */
const SHOWN_UNLESS_FULL = 50;

const person = (by: string, how = NOT_RECORDED): string => `${literal(by)} (${literal(how)})`;
const because = (reason?: string | null): string => (reason ? `: ${literal(reason)}` : '');
const entryLine = (entry: Entry): string =>
  literal(describe(entry)) +
  (entry.finalizer ? `, finalizer ${literal(entry.finalizer)}` : '') +
  because(remarksOn(entry));
const riskLine = (risk: Risk): string => literal(describe(risk.object)) + because(withCost(risk));

function cancelLine({ cancel }: Teardown): string[] {
  if (!cancel) return [];
  const { at, by, authenticatedBy, reason, rejectedGate, expired, tooLate } = cancel;
  const what = rejectedGate ? `The ${rejectedGate} gate ${expired ? 'expired' : 'was rejected'}` : 'Cancelled';
  const who = by && !expired ? ` by ${person(by, authenticatedBy)},` : '';
  return [`**${what}${tooLate ? ' too late' : ''}:**${who} ${utc(at)}${because(reason)}`];
}

function factsOf(teardown: Teardown): string[] {
  const { id, target, requestedBy, authenticatedBy, reason, startedAt, endedAt, plan, receipt } = teardown;
  const ending = teardown.failure ?? teardown.calledOff;
  return [
    `**Teardown:** ${literal(id)}`,
    `**Target:** ${literal(describe(target))}${target.uid ? `, UID ${literal(target.uid)}` : ''}`,
    `**Requested by:** ${person(requestedBy, authenticatedBy)}${because(reason)}`,
    `**Started:** ${utc(startedAt)}`,
    ...(endedAt ? [`**Ended:** ${utc(endedAt)}`] : []),
    ...(plan.digest ? [`**Plan digest:** ${literal(plan.digest)}`] : []),
    ...cancelLine(teardown),
    ...(ending ? [`**${teardown.failure ? 'Failed' : 'Called off'}:** ${literal(ending.message)}`] : []),
    `**Cleanup:** ${receipt.verification}`,
    ...safetyOf(teardown).map((answer) => `**Safe to destroy:** ${answer}`),
  ];
}

/** A receipt for a change ticket. */
function renderMarkdown(teardown: Teardown, full: boolean): string[] {
  const { state, steps, gate, blockers, receipt, counts, items = [], ignoredSignals } = teardown;
  function section(title: string, lines: string[], total = lines.length): string[] {
    const shown = full ? lines : lines.slice(0, SHOWN_UNLESS_FULL);
    const more = total > shown.length ? [`and ${total - shown.length} more, which \`--full\` lists`] : [];
    return total === 0 ? [] : ['', `### ${title} (${total})`, '', ...[...shown, ...more].map((line) => `- ${line}`)];
  }
  const list = (title: string, name: EntryList): string[] =>
    section(title, (receipt[name] ?? []).map(entryLine), counts[`receipt.${name}`]);
  const approvals = receipt.approvals.map(
    ({ gate, only, by, authenticatedBy, inAdvance, at, digest, reason }) =>
      `**${gate}:** ${only ? `only ${literal(describeParts(only))}, ` : ''}${person(by, authenticatedBy)}${inAdvance ? ', in advance' : ''}, ${utc(at)}, digest ${literal(digest)}${because(reason)}`,
  );
  const waived = (receipt.waived ?? []).flatMap(({ reason, by, authenticatedBy, at, objects }) =>
    objects.map((entry) => `**${reason}:** ${person(by, authenticatedBy)}, ${utc(at)}: ${entryLine(entry)}`),
  );
  const atGate = gate?.objects.map((object) => riskLine({ ...object, object })) ?? [];
  const series = receipt.staleSeries.map(
    ({ metric, count, source }) => `${literal(metric)}: ${count} at ${literal(source)}`,
  );
  const ignored = ignoredSignals.map(({ signal, at, why }) => `${literal(signal)}, ${utc(at)}${because(why)}`);
  return [
    `## ${titleOf(teardown, literal)}: ${state}`,
    '',
    ...factsOf(teardown).map((line) => `- ${line}`),
    ...section('Approvals', approvals),
    ...section('Changes', changesOf(teardown).map(literal)),
    ...section('Hooks', (receipt.hooks ?? []).map(describeCall).map(literal), counts['receipt.hooks']),
    ...section('Waived', waived),
    ...section(`At the open ${gate?.name} gate`, atGate, counts['gate.objects']),
    ...section(
      'Blockers',
      blockers.map((blocker) => blockerLine(blocker)),
      counts.blockers,
    ),
    ...section('Clusters', describeClusters(teardown.clusters ?? []).map(literal)),
    ...section('Steps', steps.map(stepLine)),
    ...section(
      'Teardowns',
      items.map((item) => `${literal(describe(item.target))}: ${item.state}, ${literal(item.id)}`),
    ),
    ...list('Abandoned', 'abandoned'),
    ...list(AGAINST_DESTROYING, 'held'),
    ...list('Recreated', 'recreated'),
    ...section('Warnings', receipt.warnings.map(riskLine), counts['receipt.warnings']),
    ...list('Moved', 'moved'),
    ...list('Deleted', 'deleted'),
    ...list('Repaired', 'repaired'),
    ...list('Kept', 'kept'),
    ...section('Stale series', series, counts['receipt.staleSeries']),
    ...section('Ignored signals', ignored),
  ];
}

/** A teardown in the format that `-o` names. */
export function renderAs(output: string | undefined, teardown: Teardown, full: boolean): string[] {
  return (output === 'markdown' ? renderMarkdown : renderTeardown)(teardown, full);
}
