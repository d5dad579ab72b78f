/*
 *   widen: policies name both → drain → soak → point of no return → unjoin → narrow: they name only the successor
 */
import type { TeardownRecord } from '../../history/read.js';
import { referenceTo } from '../../kube/objects.js';
import { durationOf } from '../../model/duration.js';
import { shellLine, unmoor } from '../../model/remedy.js';
import { valueAt } from '../../model/succession/sites.js';
import { asksAtTheEnd } from '../../model/summary.js';
import { utc } from '../../model/text.js';
import { findTarget } from '../../reconcile/cluster/target.js';
import { TeardownFailure } from '../../reconcile/endings.js';
import { endOf } from '../child.js';
import { mayProceed } from '../proceed.js';
import { gather } from '../supervisor.js';
import { runChild } from './children.js';
import { BOTH, labelPath, lackedLabels, narrowings, NEITHER, reserve, revise, widenings } from './edits.js';
import type { ReplacePass } from './pass.js';
import { areEditsApproved, leftContainers } from './plan.js';

const POLL_MS = 1000;

export async function widen(pass: ReplacePass): Promise<boolean> {
  const { facts } = pass;
  if (!(await pass.readySuccessor()) || (!facts.proceeded && !(await mayProceed(pass)))) return false;
  facts.proceeded = true;
  return (await reserve(pass, BOTH)) && nameBoth(pass);
}

/** Later steps repeat it, and so catch a policy that has come to name the old cluster. */
async function nameBoth(pass: ReplacePass): Promise<boolean> {
  const [{ ledger }, policies, successor] = [pass, await pass.policies(), await pass.findSuccessor()];
  const [edits, labels] = [widenings(pass, policies), successor ? lackedLabels(pass, successor) : {}];
  const naming = narrowings(pass, policies);
  if (
    !areEditsApproved(
      pass,
      naming.map(({ policy }) => policy),
    )
  )
    return false;

  const pending = new Set(edits.flatMap(({ policy, sites }) => sites.map(({ path }) => policy.metadata.uid + path)));
  for (const { policy, sites } of naming) {
    for (const { path } of sites) {
      const site = { object: referenceTo(policy), path, before: valueAt(policy, path) };
      if (pending.has(policy.metadata.uid + path) || !ledger.find('sites', site)) ledger.put('sites', site);
    }
  }
  for (const key of Object.keys(labels))
    ledger.put('sites', { object: pass.successor, path: labelPath(key), before: null });
  // Nothing may start there without its overrides, some of which go by its labels.
  const overrides = edits.filter(({ policy }) => pass.isOverride(policy));
  if (overrides.length > 0) return revise(pass, overrides);
  return Object.keys(labels).length > 0 ? revise(pass, [], labels) : revise(pass, edits);
}

export async function drainOld(pass: ReplacePass): Promise<boolean> {
  if (!(await reserve(pass, BOTH))) return false;
  const child = await runChild(pass, 'drain');
  if (typeof child === 'string') return false;
  const why = endOf(child);
  if (why) throw new TeardownFailure('ItemsFailed', `The drain of ${pass.target.name} did not complete: ${why}`);
  takeLastWord(pass, child);
  return true;
}

/** What the latest teardown saw of the member replaces what an earlier one did. */
export function takeLastWord({ facts, ledger }: ReplacePass, child: TeardownRecord): void {
  const { verification, safeToDestroy } = child.summary.facts;
  Object.assign(facts, { verification, safeToDestroy });
  ledger.clear('receipt.held');
  for (const kept of ledger.items('receipt.kept')) if (kept.cluster) ledger.drop('receipt.kept', kept);
  for (const it of ledger.items('receipt.warnings'))
    if (it.reason === 'NotDrained') ledger.drop('receipt.warnings', it);
  gather(ledger, child, [
    'receipt.held',
    'receipt.kept',
    'receipt.warnings',
    'receipt.staleSeries',
    'receipt.recreated',
  ]);
}

export async function soak(pass: ReplacePass): Promise<boolean> {
  pass.pauseMs = POLL_MS;
  if (!(await reserve(pass, { old: true, successor: false }))) return false;
  // It begins again whenever the successor has not been ready.
  const since = (await pass.readySuccessor()) && (pass.record.soakSince ?? new Date(pass.now).toISOString());
  pass.note({ soakSince: since });
  if (!since) return false;
  const { soakMs = 0 } = pass.options;
  const until = new Date(Date.parse(since) + soakMs);
  if (pass.now >= Number(until)) return mayProceed(pass);
  const message = `it has to stay ready for ${durationOf(soakMs)}, until ${utc(until.toISOString())}`;
  pass.wait({ object: pass.successor, reason: 'Soaking', message, remedy: 'Wait, or cancel to go back.', since });
  pass.isBusy = true;
  return false;
}

export async function confirmReplace(pass: ReplacePass): Promise<boolean> {
  const { options, successor, summary } = pass;
  const fate = options.keepOld ? 'it stays drained' : 'it is unjoined';
  const message = `${fate}, and policies name ${successor.name} in its place`;
  if (!(await nameBoth(pass)) || !pass.acceptsOutage(await leftContainers(pass), 'Cancel')) return false;
  return (await soak(pass)) && (!asksAtTheEnd(summary) || pass.mayPassPointOfNoReturn(message));
}

export async function unjoinOld(pass: ReplacePass): Promise<boolean> {
  const { summary, target } = pass;
  const { failure, tries = 1 } = pass.record;
  // Whoever repeats the command may have fixed something.
  if (failure && summary.amendments > failure.amendments) pass.note({ failure: undefined, tries: tries + 1 });
  else if (failure) {
    const command = unmoor('resume', summary.id);
    const remedy = `Run ${shellLine(command)} to have it tried again.`;
    pass.wait({ object: target, reason: 'UnjoinStopped', message: failure.message, remedy, command, atOnce: true });
    pass.pauseMs = 20_000;
    return false;
  }
  const child = await runChild(pass, 'unjoin');
  if (typeof child === 'string') return false;
  const message = endOf(child);
  // Somebody else has removed it, so only the policies are left to do.
  const isGone = child.summary.failure?.code === 'TargetGone';
  if (message && !isGone) pass.note({ failure: { message, amendments: summary.amendments } });
  else takeLastWord(pass, child);
  if (message && isGone) pass.ledger.put('receipt.warnings', { object: target, reason: 'TargetGone', message });
  return !message || isGone;
}

export async function narrow(pass: ReplacePass): Promise<boolean> {
  const policies = await pass.policies();
  // While the old cluster is joined, a policy that is new may have a copy there.
  if ((await findTarget(pass)) && widenings(pass, policies).length > 0) return nameBoth(pass);
  const edits = narrowings(pass, policies);
  const isApproved = areEditsApproved(
    pass,
    edits.map(({ policy }) => policy),
  );
  return isApproved && (await revise(pass, edits)) && reserve(pass, NEITHER);
}
