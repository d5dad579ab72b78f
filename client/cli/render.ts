import {
  AGAINST_DESTROYING,
  approvalsOf,
  changesOf,
  type EntryList,
  failedStepOf,
  remarksOnEnd,
  safetyOf,
  verificationOf,
} from '../../model/account.js';
import { showsPlan } from '../../model/choices.js';
import { remarksOn, withCost } from '../../model/evidence/proof.js';
import { describeCall, describeHook } from '../../model/hooks.js';
import { KINDS, verbOf } from '../../model/kinds.js';
import type { Blocker, Entry, Risk } from '../../model/lists.js';
import { describePlan } from '../../model/plan-summary.js';
import { describe } from '../../model/reference.js';
import { describeClusters } from '../../model/roll/clusters.js';
import { isPassing } from '../../model/severity.js';
import type { Step } from '../../model/summary.js';
import { type GateObject, isDeletion, type Teardown } from '../../model/teardown.js';
import { utc } from '../../model/text.js';
import type { TeardownEvent } from '../../model/timeline.js';
import { titleOf } from '../../model/title.js';
import { renderPlanTree } from './render-tree.js';

const SHOWN_UNLESS_FULL = 12;
const SYMBOLS: Record<Step['state'], string> = { pending: '·', running: '▸', done: '✓', skipped: '-', undone: '↩' };
const entryLine = (entry: Entry): string =>
  `${describe(entry)}${remarksOn(entry) ? `: ${remarksOn(entry)}` : ''}${entry.cause ? ` [${entry.cause}]` : ''}`;
const riskLine = (risk: Risk): string => `${describe(risk.object)}: ${withCost(risk)} [${risk.reason}]`;

export function section(title: string, lines: string[], count: number | undefined, full: boolean): string[] {
  const total = count ?? lines.length;
  const shown = full ? lines : lines.slice(0, SHOWN_UNLESS_FULL);
  const more = total > shown.length ? [`… and ${total - shown.length} more (--full lists all)`] : [];
  return total === 0 ? [] : [`${title} (${total})`, ...[...shown, ...more].map((line) => `  ${line}`)];
}

function deletionOf({ kind, target, hub }: Teardown): string {
  return `${KINDS[kind].scope === 'roster' ? target.name : describe(target)} on ${hub}`;
}

function aimOf({ kind, each, target, hub, successor }: Teardown): string {
  const { scope, followsRemoval, handsOver } = KINDS[kind];
  if (scope === 'orphans') return `${kind} ${hub}`;
  if (followsRemoval) return `${kind} ${target.name}`;
  if (handsOver) return `${kind} ${target.name} with ${successor?.name} on ${hub}`;
  const verb = verbOf({ kind, each });
  return `${verb} ${target.name} ${KINDS[verb].removesMember ? 'from' : 'on'} ${hub}`;
}

export function renderPlan(teardown: Teardown, full: boolean): string[] {
  const { kind, plan, counts } = teardown;
  // What a risk is about must never be cut off by a long run of another kind.
  const reasons = [...new Set(plan.risks.map(({ reason }) => reason))];
  const risks = reasons.flatMap((reason) => {
    const lines = plan.risks
      .filter((risk) => risk.reason === reason)
      .map((risk) => `${describe(risk.object)}: ${withCost(risk)}`);
    return section(`Risk: ${reason}`, lines, undefined, full);
  });
  const edits = plan.edits.map(
    ({ object, reason, patch }) => `${describe(object)}: ${reason}${full ? `: ${JSON.stringify(patch)}` : ''}`,
  );
  const fates = isDeletion(teardown)
    ? renderPlanTree(teardown, full)
    : [
        ...section('Move', plan.move.map(entryLine), counts['plan.move'], full),
        ...section(
          KINDS[kind].scope === 'orphans' ? 'Remove' : 'Delete',
          plan.delete.map(entryLine),
          counts['plan.delete'],
          full || plan.delete.length <= 40,
        ),
        ...section('Keep', plan.keep.map(entryLine), counts['plan.keep'], full),
        ...section('Edit', edits, counts['plan.edits'], full),
      ];
  const hooks = (plan.hooks ?? []).map((hook) => `${hook.name}, for ${hook.cluster}: ${describeHook(hook)}`);
  const unseen = (counts['plan.risks'] ?? 0) - plan.risks.length;
  return [
    `Plan: ${isDeletion(teardown) ? `delete ${deletionOf(teardown)}` : aimOf(teardown)} (digest ${plan.digest})`,
    ...(plan.summary ? describePlan(plan.summary).map((line) => `  ${line}`) : []),
    ...section('Order', describeClusters(teardown.clusters ?? []), undefined, true),
    ...(risks.length > 0 ? risks : ['No risks found.']),
    ...(unseen > 0 ? [`… and ${unseen} more risks (--full lists all)`] : []),
    ...section('Hooks', hooks, counts['plan.hooks'], full),
    ...fates,
  ];
}

export function renderStep({ name, state, progress }: Step): string {
  return `${SYMBOLS[state]} ${name}${progress?.total ? ` ${progress.done}/${progress.total}` : ''}${state === 'undone' ? ' (undone)' : ''}`;
}

/** Blockers with one cause share a line, and a remedy. */
export function renderBlockers({ blockers, counts }: Teardown, full: boolean): string[] {
  const groups = new Map<string, Blocker[]>();
  for (const blocker of blockers) {
    const key = JSON.stringify([blocker.message, blocker.remedy]);
    groups.set(key, [...(groups.get(key) ?? []), blocker]);
  }
  const shown = [...groups.values()].slice(0, full ? Infinity : 6);
  const lines = shown.flatMap((group) => {
    const [{ message, remedy }] = group as [Blocker];
    const names = group.slice(0, full ? Infinity : 3).map(({ object }) => describe(object));
    const more = group.length > names.length ? ` and ${group.length - names.length} more` : '';
    const since = group.map((blocker) => blocker.since).sort()[0] ?? '';
    return [`  ${names.join(', ')}${more}`, `    ${message} (since ${utc(since)})`, `    Next: ${remedy}`];
  });
  const rest = (counts.blockers ?? 0) - shown.flat().length;
  return lines.length === 0
    ? []
    : [`Blockers (${counts.blockers})`, ...lines, ...(rest > 0 ? [`  … and ${rest} more (--full lists all)`] : [])];
}

/** An approval covers what was shown, so a gate shows all that the teardown lists for it. */
export function renderGate(teardown: Teardown, full: boolean): string[] {
  const { gate, counts } = teardown;
  if (!gate) return [];
  const title = `The ${gate.name} gate is open (digest ${gate.digest}).${gate.expiresAt ? ` It expires at ${utc(gate.expiresAt)}.` : ''}`;
  const head = [...(gate.inPerson ? ['It is protected, so this gate is never answered in advance.'] : []), title];
  const lineOf = (object: GateObject): string => riskLine({ ...object, object });
  const lines = gate.objects.map(lineOf);
  const losses = section('It also approves these losses', gate.objects.filter(isPassing).map(lineOf), undefined, true);
  const unseen = teardown.clusters ? (counts['gate.objects'] ?? 0) - gate.objects.length : 0;
  const more = unseen > 0 ? [`It covers ${unseen} more objects, which may have losses too. --full lists them.`] : [];
  if (showsPlan(teardown)) return [...renderPlan(teardown, full), ...head, ...losses, ...more];
  const soFar = gate.name === 'final' ? renderReceipt(teardown, full) : [];
  return [...soFar, ...head, ...section('It covers', lines, counts['gate.objects'], true)];
}

function renderReceipt(teardown: Teardown, full: boolean): string[] {
  const { receipt, counts } = teardown;
  const list = (title: string, name: EntryList): string[] =>
    section(title, (receipt[name] ?? []).map(entryLine), counts[`receipt.${name}`], full);
  const series = receipt.staleSeries.map(({ source, metric, count }) => `${metric}: ${count} at ${source}`);
  return [
    ...list('Moved', 'moved'),
    ...list('Deleted', 'deleted'),
    ...list('Repaired', 'repaired'),
    ...list('Kept', 'kept'),
    ...list('Abandoned', 'abandoned'),
    ...list(AGAINST_DESTROYING, 'held'),
    ...(receipt.waived ?? []).flatMap(({ reason, by, authenticatedBy, at, objects }, index) =>
      section(
        `Waived by ${by}, ${utc(at)} [${authenticatedBy}]: ${reason}`,
        objects.map(entryLine),
        counts[`receipt.waived.${index}.objects`],
        full,
      ),
    ),
    ...list('Recreated', 'recreated'),
    ...section('Stale series', series, counts['receipt.staleSeries'], full),
    ...section('Warnings', receipt.warnings.map(riskLine), counts['receipt.warnings'], full),
    ...section('Hooks', (receipt.hooks ?? []).map(describeCall), counts['receipt.hooks'], full),
    ...section('Approvals', approvalsOf(teardown), undefined, true),
    ...section('Changes', changesOf(teardown), undefined, true),
    ...verificationOf(teardown),
  ];
}

export function renderTeardown(teardown: Teardown, full: boolean): string[] {
  const { id, state, requestedBy, reason, startedAt, endedAt, steps, failure, gate } = teardown;
  const failed = failedStepOf(teardown);
  return [
    `${id}: ${state}`,
    `${titleOf(teardown)}, asked by ${requestedBy}${reason ? `: ${reason}` : ''}`,
    `Started ${utc(startedAt)}${endedAt ? `, ended ${utc(endedAt)}` : ''}`,
    ...remarksOnEnd(teardown),
    ...steps.map((step) => `  ${step === failed ? `✗ ${step.name}` : renderStep(step)}`),
    ...(gate?.name === 'plan' ? [] : section('Clusters', describeClusters(teardown.clusters ?? []), undefined, true)),
    ...(teardown.items?.length && !isDeletion(teardown) && !teardown.clusters ? renderList(teardown.items) : []),
    ...renderBlockers(teardown, full),
    ...(gate ? renderGate(teardown, full) : renderReceipt(teardown, full)),
    ...safetyOf(teardown).map((answer) => `Safe to destroy: ${answer}.`),
    ...(failure ? [`Failed: ${failure.message}`] : []),
  ];
}

export function renderList(teardowns: Teardown[]): string[] {
  if (teardowns.length === 0) return ['No teardowns.'];
  const seen = new Set<string>();
  return table([
    ['ID', 'HUB', 'STATE', 'STEP', 'GATE', 'STARTED'],
    ...teardowns.map(({ id, run, hub, state, steps, gate, startedAt }) => {
      const isLatest = !seen.has(id) && seen.add(id);
      const step = steps.find((candidate) => candidate.state === 'running')?.name;
      return [isLatest ? id : run, hub, state, step ?? '-', gate?.name ?? '-', utc(startedAt)];
    }),
  ]);
}

export function table(rows: string[][]): string[] {
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(width(column)))
      .join('  ')
      .trimEnd(),
  );
}

export function renderHistory(events: TeardownEvent[]): string[] {
  return events.map(({ at, message }) => `${utc(at)}  ${message}`);
}
