/*
 * The way back is made before break too:
 *
 *   reserve both clusters → end the drain → uncordon and restore → undo the edits → lift the reservation
 */
import { type KubeObject, referenceTo } from '../../kube/objects.js';
import type { Reason } from '../../model/reasons.js';
import { addressOf, describe, type Reference } from '../../model/reference.js';
import { changesIn, isSame, narrow, valueAt, wide } from '../../model/succession/sites.js';
import { RESERVATION_KEY } from '../../reconcile/adapter/succession.js';
import { isCordoned } from '../../reconcile/cluster/claim.js';
import { findTarget, isIntact } from '../../reconcile/cluster/target.js';
import { endOf } from '../child.js';
import { endedRunOf, itemOf, runChild } from './children.js';
import { BOTH, editsAmong, type LabelEdits, labelPath, NEITHER, type PolicyEdit, reserve, revise } from './edits.js';
import type { ReplacePass } from './pass.js';
import { takeLastWord } from './steps.js';

export async function rollBackReplace(pass: ReplacePass): Promise<boolean> {
  const { ledger, summary, facts } = pass;
  if (!facts.proceeded) return true;
  const successor = await pass.findSuccessor();
  if (!pass.record.returned) {
    // A reverter of the taint must not keep the drain from being called off.
    const isReserved = await reserve(pass, BOTH);
    const hasBegun = ledger.find('items', itemOf(summary, 'drain')) !== undefined;
    if (
      pass.intents.length > 0 ||
      (hasBegun && !endedRunOf(pass, 'drain') && (await runChild(pass, 'drain', true)) === 'open')
    )
      return false;
    const isBack = !endedRunOf(pass, 'drain') || (isReserved && (await putBack(pass)));
    if (isBack !== true) return isBack !== false && keepEdits(pass, isBack);
    pass.note({ returned: true });
  }

  const policies = await pass.policies();
  const moves = policies.filter((policy) => pass.hub.succession.movesByEdit(policy));
  const rewidened = undoings(pass, moves, { from: narrow, to: wide });
  const movesBack = rewidened.length > 0 ? rewidened : undoings(pass, moves);
  if (movesBack.length > 0) return revise(pass, movesBack);

  const moved = new Set(ledger.items('receipt.moved').map(addressOf));
  const staying = (await pass.hub.succession.onlyInSuccessor(pass)).filter((it) => moved.has(addressOf(it)));
  const [first] = staying;
  const more = staying.length > 1 ? ` and ${staying.length - 1} more` : '';
  if (first) return keepEdits(pass, `${describe(first)}${more} did not move back`);

  // Its overrides outlast its copies.
  const [edits, labels] = [undoings(pass, policies), givenLabels(pass, successor?.metadata.labels)];
  const placing = edits.filter(({ policy }) => !pass.isOverride(policy));
  if (!(await revise(pass, placing, labels)) || (edits.length > 0 && !(await revise(pass, edits)))) return false;
  warnOfChanged(pass, policies);
  return reserve(pass, NEITHER);
}

/** True once the old cluster has taken back what it can. A string says why it will not. */
async function putBack(pass: ReplacePass): Promise<boolean | string> {
  const { target, options, ledger, summary } = pass;
  if (pass.record.wasCordoned) return true;
  const old = await findTarget(pass);
  if (!old || !isIntact(old)) return `${target.name} is gone`;
  const hasBegun = ledger.find('items', itemOf(summary, 'uncordon')) !== undefined;
  const downtime = hasBegun ? undefined : await pass.hub.downtime(pass);
  if (downtime) {
    const since = downtime.since ?? summary.cancel?.at ?? summary.startedAt;
    if (!downtime.unsure && pass.now - Date.parse(since) >= options.deadAfterMs) return `${target.name} is down`;
    const remedy = 'Bring it back. After --dead-after, what has moved stays where it is.';
    pass.wait({ object: target, reason: 'MemberDown', message: downtime.why, remedy, since, atOnce: true });
    return false;
  }
  if (!hasBegun && !pass.hub.restoring && !isCordoned(old)) return true;
  const child = await runChild(pass, 'uncordon');
  if (typeof child === 'string') return false;
  takeLastWord(pass, child);
  return endOf(child) ?? true;
}

type Form = typeof wide;

/** The edits that take each recorded site from one form to another: by default, from wide to what it was. */
function undoings(
  { ledger, record, hub }: ReplacePass,
  policies: KubeObject[],
  { from, to }: { from: Form; to: Form } = { from: wide, to: (value) => value },
): PolicyEdit[] {
  return editsAmong(policies, (policy) =>
    changesIn(policy, hub.succession.lists, ({ path, value }) => {
      const site = ledger.find('sites', { object: referenceTo(policy), path, before: undefined });
      return site && isSame(value, from(site.before, record)) ? to(site.before, record) : value;
    }),
  );
}

function givenLabels({ ledger, record, successor }: ReplacePass, labels: Record<string, string> = {}): LabelEdits {
  const wasGiven = ([key, value]: [string, string]): boolean =>
    labels[key] === value && !!ledger.find('sites', { object: successor, path: labelPath(key), before: null });
  return Object.fromEntries(
    Object.entries(record.labels)
      .filter(wasGiven)
      .map(([key]) => [key, null]),
  );
}

function warn({ ledger }: ReplacePass, object: Reference, reason: Reason, message: string): void {
  ledger.put('receipt.warnings', { object, reason, message });
}

function warnOfChanged(pass: ReplacePass, policies: KubeObject[]): void {
  const byUid = new Map(policies.map((policy) => [policy.metadata.uid, policy]));
  for (const { object, path, before } of pass.ledger.items('sites')) {
    const policy = byUid.get(object.uid ?? '');
    if (policy && !isSame(valueAt(policy, path), before))
      warn(
        pass,
        referenceTo(policy),
        'EditNotUndone',
        `somebody has changed its ${path} meanwhile, so that is left as it is`,
      );
  }
}

/** Undoing them would take from the successor what runs only there. The taints keep it from starting in both. */
async function keepEdits(pass: ReplacePass, why: string): Promise<boolean> {
  if (!(await revise(pass, []))) return false;
  const taint = pass.hub.succession.reserves ? `, and both clusters keep the taint ${RESERVATION_KEY}` : '';
  warn(pass, pass.successor, 'EditsKept', `${why}, so policies go on naming it${taint}`);
  return true;
}
