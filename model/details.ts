import { withCost } from './evidence/proof.js';
import { expiryOf, shownDamage } from './gates.js';
import { movesWorkloads } from './kinds.js';
import type { Ledger } from './ledger.js';
import type { Blocker, Risk } from './lists.js';
import { isParted } from './parts.js';
import { pauseBlockers } from './pause.js';
import { describePlan, summarisePlan } from './plan-summary.js';
import { describe } from './reference.js';
import { describeClusters, hasEnded } from './roll/clusters.js';
import { worstFirst } from './severity.js';
import { shellWord } from './shell.js';
import type { Step, Summary } from './summary.js';
import { stateOf } from './teardown.js';
import { literal, printable, shortened, utc } from './text.js';
import { subjectOf, titleOf } from './title.js';

const SHOWN = 8;
/** Temporal's limit on a summary. */
const SUMMARY_BYTES = 380;

interface Whereabouts {
  namespace: string;
  /** The workers have a key. */
  needsCode: boolean;
}

const word = (text: string): string => printable(shellWord(text));
const brief = (text: string): string => literal(shortened(text, 400));

/** The line under a workflow's name in the Temporal UI. */
export function staticSummaryOf(summary: Summary): string {
  const line = titleOf(subjectOf(summary), (text) => literal(shortened(text, 120)));
  return new TextEncoder().encode(line).length <= SUMMARY_BYTES ? line : summary.kind;
}

export function stepLine({ name, state, progress }: Step): string {
  const line = `${name}: ${state}${progress?.total ? `, ${progress.done} of ${progress.total}` : ''}`;
  return state === 'running' ? `**${line}**` : line;
}

export function blockerLine({ object, message, remedy, since }: Blocker, quote = literal): string {
  return `${quote(describe(object))}, since ${utc(since)}: ${quote(message)} **Next:** ${quote(remedy)}`;
}

function list<T>(items: T[], lineOf: (item: T) => string): string {
  const more = items.length > SHOWN ? [`and ${items.length - SHOWN} more, which \`unmoor status\` lists`] : [];
  return [...items.slice(0, SHOWN).map(lineOf), ...more].map((line) => `- ${line}`).join('\n');
}

function planParagraphs(summary: Summary, ledger: Ledger): string[] {
  const risks = worstFirst(ledger.sorted('plan.risks'));
  const riskLine = (risk: Risk): string =>
    `${brief(risk.reason)} ${brief(describe(risk.object))}: ${brief(withCost(risk))}`;
  return [
    ...(movesWorkloads(summary)
      ? [list(describePlan(summarisePlan(ledger, summary.request.options.wave)), brief)]
      : []),
    ...(risks.length > 0 ? ['#### Risks, the worst first', list(risks, riskLine), '#### It covers'] : []),
  ];
}

function gateParagraphs(summary: Summary, ledger: Ledger, { namespace, needsCode }: Whereabouts): string[] {
  const [{ id, gate }, expiry] = [summary, expiryOf(summary)];
  if (!gate) return [];
  const input = JSON.stringify({
    gate: gate.name,
    digest: gate.digest,
    by: 'YOUR NAME',
    ...(needsCode && { code: 'CODE' }),
  });
  const command = `temporal workflow signal -n ${word(namespace)} -w ${word(id)} --name approve --input '${input}'`;
  return [
    `### The ${gate.name} gate is open`,
    ...(gate.name === 'plan' ? planParagraphs(summary, ledger) : []),
    list(shownDamage(summary, ledger), (it) => `${brief(describe(it))}: ${brief(withCost(it))} ${brief(it.reason)}`),
    `Send the signal \`approve\`${summary.pastPointOfNoReturn ? '' : ', or `reject` to roll back,'} with this data:`,
    literal(input),
    ...(isParted(gate.name) ? [`To approve a part, add ${literal('"only": [{"reason": "REASON"}]')}.`] : []),
    ...(needsCode
      ? [`Anyone can read this page, so the code is not here. ${literal(`unmoor status ${word(id)}`)} shows it.`]
      : []),
    `From a shell: ${literal(command)}`,
    ...(expiry ? [`Without an answer it is rejected at ${utc(expiry)}.`] : []),
  ];
}

/** What the Temporal UI shows of a teardown, as Markdown. What needs a person comes first. */
export function currentDetailsOf(summary: Summary, ledger: Ledger, whereabouts: Whereabouts): string {
  const { request, steps, cancel, failure, calledOff, ignoredSignals, pastPointOfNoReturn } = summary;
  const blockers = [...pauseBlockers(summary), ...ledger.sorted('blockers')];
  const [ending, ignored] = [failure ?? calledOff, ignoredSignals.at(-1)];
  const clusters = ledger.sorted('roll');
  const underWay = Math.max(
    0,
    clusters.findIndex((it) => !hasEnded(it)),
  );
  const stopped = cancel?.expired ? 'A gate expired' : cancel?.rejection ? 'A gate was rejected' : 'It was cancelled';
  return [
    `## ${titleOf(subjectOf(summary), brief)}: ${stateOf(summary)}`,
    `Asked by ${brief(request.by)}${request.reason ? `: ${brief(request.reason)}` : ''}`,
    ...(cancel ? [`${stopped}${cancel.tooLate ? ' too late, so it goes on' : ', so it is rolled back'}.`] : []),
    ...(ending ? [brief(ending.message)] : []),
    ...gateParagraphs(summary, ledger, whereabouts),
    ...(ignored ? [`Ignored the signal ${brief(ignored.signal)} at ${utc(ignored.at)}: ${brief(ignored.why)}`] : []),
    ...(blockers.length > 0 ? ['### Blockers', list(blockers, (blocker) => blockerLine(blocker, brief))] : []),
    ...(clusters.length > 0 ? ['### Clusters', list(describeClusters(clusters).slice(underWay), brief)] : []),
    `### Steps${pastPointOfNoReturn ? ' (past the point of no return)' : ''}`,
    list(steps, stepLine),
  ].join('\n\n');
}
