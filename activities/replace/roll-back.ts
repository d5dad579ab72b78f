/*
 * The way back is made before break too:
 *
 *   end the drain → reserve both clusters → uncordon and restore → undo the edits → lift the reservation
 */
import { type KubeObject, referenceTo } from '../../kube/objects.js';
import { addressOf, describe } from '../../model/reference.js';
import { changesIn, isSame, narrow, sitesIn, valueAt, wide } from '../../model/succession/sites.js';
import { RESERVATION_KEY } from '../../reconcile/adapter/succession.js';
import { isCordoned } from '../../reconcile/cluster/claim.js';
import { findTarget, isIntact } from '../../reconcile/cluster/target.js';
import { endOf } from '../child.js';
import { endedRunOf, itemOf, runChild } from './children.js';
import { BOTH, editsAmong, type LabelEdits, labelPath, NEITHER, type PolicyEdit, reserve, revise } from './edits.js';
import type { ReplacePass } from './pass.js';
import { takeLastWord } from './steps.js';

export async function rollBackReplace(pass: ReplacePass): Promise<boolean> {
  const { ledger, summary, facts, successor } = pass;
  if (!facts.proceeded) return true;
  if (summary.wayBackRejectedBy) {
    for (const kind of ['drain', 'uncordon'] as const)
      if (!endedRunOf(pass, kind) && (await runChild(pass, kind, true)) === 'open') return false;
    return keepEdits(pass, `${summary.wayBackRejectedBy} rejected the way back`);
  }
  if (!pass.record.returned && ledger.find('items', itemOf(summary, 'drain'))) {
    if (!endedRunOf(pass, 'drain') && (await runChild(pass, 'drain', true)) === 'open') return false;
    const isBack = !endedRunOf(pass, 'drain') || (await putBack(pass));
    if (isBack !== true) return isBack !== false && keepEdits(pass, isBack);
    pass.note({ returned: true });
  }

  const [policies, moves] = [await pass.policies(), [] as KubeObject[]];
  for (const policy of policies) if (await pass.hub.succession.movesByEdit?.(pass, policy)) moves.push(policy);
  const rewidened = undoings(pass, moves, { from: narrow, to: wide });
  const movesBack = rewidened.length > 0 ? rewidened : undoings(pass, moves);
  if (movesBack.length > 0) return revise(pass, movesBack);
  const obstacle = await whyEditsStay(pass, policies);
  if (obstacle) return keepEdits(pass, obstacle);

  // Its overrides and labels outlast its copies.
  const [edits, labels] = [undoings(pass, policies), givenLabels(pass, (await pass.findSuccessor())?.metadata.labels)];
  const placing = edits.filter(({ policy }) => !pass.isOverride(policy));
  if (!(await revise(pass, placing))) return false;
  if (Object.keys(labels).length > 0) return revise(pass, [], labels);
  if (edits.length > 0) return revise(pass, edits);
  for (const entry of ledger.items('receipt.moved'))
    if (entry.to?.some(({ cluster }) => cluster === successor.name)) ledger.drop('receipt.moved', entry);
  return reserve(pass, NEITHER);
}

async function whyEditsStay(pass: ReplacePass, policies: KubeObject[]): Promise<string | undefined> {
  const { ledger, record, hub } = pass;
  if (record.wasReserved) return 'an earlier replace had left its edits';
  const moved = new Set(ledger.items('receipt.moved').map(addressOf));
  const staying = (await hub.succession.onlyInSuccessor(pass)).filter((it) => moved.has(addressOf(it)));
  if (staying[0])
    return `${describe(staying[0])}${staying.length > 1 ? ` and ${staying.length - 1} more` : ''} did not move back`;

  const byUid = new Map(policies.map((policy) => [policy.metadata.uid, policy]));
  const changed = ledger.items('sites').find(({ object, path, before }) => {
    const policy = byUid.get(object.uid ?? '');
    const isKnown = [before, wide(before, record)].some((form) => isSame(valueAt(policy, path), form));
    const sites = policy && !isKnown ? sitesIn(policy.spec, hub.succession.lists) : [];
    return JSON.stringify(sites).includes(JSON.stringify(record.successor));
  });
  return changed && `${describe(changed.object)} is no longer as it was edited`;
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
  if (!(await reserve(pass, BOTH))) return false;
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

/** Undoing them would take from the successor what runs only there. The taints keep that from starting in both. */
async function keepEdits(pass: ReplacePass, why: string): Promise<boolean> {
  const { ledger, hub, successor } = pass;
  const canDouble = (await findTarget(pass))?.ready === true;
  if (!(await revise(pass, [])) || !(await reserve(pass, { old: true, successor: canDouble }))) return false;
  const taints =
    hub.succession.reserves && canDouble
      ? `. Both take nothing new until you repeat the replace, or lift the taint ${RESERVATION_KEY}`
      : '';
  const message = `${why}, so policies go on naming it${taints}`;
  ledger.put('receipt.warnings', { object: successor, reason: 'EditsKept', message });
  return true;
}
