/*
 * One cluster's way through a roll. A cancel takes the same way, without the maintenance and the soak.
 *
 *   pending → draining → maintenance → returning → restoring → soaking → done
 */
import type { TeardownRecord } from '../../history/read.js';
import { durationOf } from '../../model/duration.js';
import { shellLine, unmoor } from '../../model/remedy.js';
import { hasEnded, type Phase, type RollCluster } from '../../model/roll/clusters.js';
import { runOf } from '../../model/runs.js';
import { isStopping } from '../../model/summary.js';
import { verificationWith } from '../../model/sweep.js';
import { utc } from '../../model/text.js';
import { CLAIM, isCordoned } from '../../reconcile/cluster/claim.js';
import { isDrained } from '../../reconcile/cluster/drained.js';
import { callHooks, callsAt, hooksAt, interruptHooks, type Occasion, undoHooks } from '../../reconcile/hooks/calls.js';
import { endOf } from '../child.js';
import { mayDrainAgain } from './availability.js';
import { runChild } from './children.js';
import type { RollPass } from './pass.js';
import { acceptsStaying, exceptionsOf, noteStaying, stayingIn } from './staying.js';

type Step = (pass: RollPass, cluster: RollCluster) => RollCluster | Promise<RollCluster>;

const GONE = 'the hub no longer has it';

const skipOf = ({ summary }: RollPass, { target }: RollCluster): { by: string } | undefined =>
  summary.skipped?.find(({ cluster }) => cluster === target.name);

export function enter(pass: RollPass, cluster: RollCluster, phase: Phase, why?: string): RollCluster {
  const ended = hasEnded({ phase }) ? pass.clusters.filter(hasEnded).length + 1 : undefined;
  if (ended && cluster.drained && !cluster.wasCordoned) {
    const message = `it stays drained. To put it back, uncordon it${cluster.restores ? ' with --restore' : ''}`;
    pass.ledger.put('receipt.warnings', { object: cluster.target, reason: 'StaysDrained', message });
  }
  return { ...cluster, phase, why, ended, since: new Date(pass.now).toISOString() };
}

/** A retry begins with `phase`. */
function fail(pass: RollPass, cluster: RollCluster, phase: Phase, why: string): RollCluster {
  return { ...enter(pass, cluster, 'failed', why), retry: { phase, amendments: pass.summary.amendments } };
}

function skipped(pass: RollPass, cluster: RollCluster): RollCluster | undefined {
  const skip = skipOf(pass, cluster);
  if (skip) interruptHooks(pass, cluster.target.name);
  return skip && enter(pass, cluster, 'skipped', `${skip.by} asked for that`);
}

function withRun(cluster: RollCluster, { summary }: TeardownRecord): RollCluster {
  return { ...cluster, runs: [...cluster.runs, runOf(summary)].slice(-20) };
}

const draining: Step = async (pass, given) => {
  const isCalledOff = isStopping(pass.summary) || skipOf(pass, given) !== undefined;
  const child = await runChild(pass, 'drain', given, isCalledOff);
  if (child === 'open') return given;
  if (child === 'never') return fail(pass, given, 'draining', 'its drain had not begun');
  const [cluster, why, { verification }] = [withRun(given, child), endOf(child), child.summary.facts];
  if (why) {
    // One that was terminated has not taken its cordon and holds back.
    const drained = cluster.drained === true || child.summary.failure?.code === 'Interrupted';
    return fail(pass, { ...cluster, drained }, 'draining', why);
  }
  const drained = { ...cluster, drained: true };
  pass.facts.verification = verificationWith(pass.facts.verification, 'completed', verification);
  if (verification === 'unverified') return fail(pass, drained, 'draining', 'it was not seen to be empty');
  noteStaying(pass, cluster, child);
  return enter(pass, drained, 'maintenance');
};

/** The member may be out of reach for as long as this takes. No teardown is open on it, so nothing takes it for dead. */
const maintenance: Step = async (pass, cluster) => {
  const { target, turn } = cluster;
  if (isStopping(pass.summary)) return putBack(pass, cluster);
  const occasion: Occasion = { at: 'drained', cluster: target.name, turn };
  const member = await pass.memberOf(cluster);
  const isEmpty = !!member && isCordoned(member) && isDrained(member) && !(CLAIM in member.metadata.annotations);
  const message = `it is drained${exceptionsOf(pass, cluster)}. Approve once its maintenance is done`;
  const isOver =
    hooksAt(pass, occasion).length > 0
      ? callHooks(pass, occasion, stayingIn(pass, cluster), () => isEmpty && acceptsStaying(pass, cluster))
      : isEmpty &&
        pass.damage.isApproved('maintenance', {
          ...target,
          reason: 'Maintenance',
          message,
          teardown: cluster.runs.at(-1),
        });
  if (isOver) return enter(pass, cluster, 'returning');

  const results = callsAt(pass, occasion).map(({ result }) => result);
  if (results.includes('failed')) pass.stuck.add(target.name);
  if (isEmpty || results.includes('running')) return cluster;
  return fail(pass, cluster, 'draining', member ? 'someone else has ended its drain' : GONE);
};

/** A maintenance that has ended well is not undone. */
function putBack(pass: RollPass, cluster: RollCluster): RollCluster {
  const isMaintained = cluster.phase === 'failed' && cluster.retry?.phase !== 'draining';
  if (!isMaintained && !undoHooks(pass, cluster.target.name)) return cluster;
  return enter(pass, { ...cluster, turn: cluster.turn + 1 }, cluster.drained ? 'returning' : 'cancelled');
}

const returning: Step = async (pass, cluster) => {
  const { target: object, order, since } = cluster;
  const member = await pass.memberOf(cluster);
  if (!member) return failToReturn(pass, cluster, GONE);
  if (cluster.wasCordoned && isStopping(pass.summary)) return enter(pass, cluster, 'cancelled');
  if (!member.ready) {
    const remedy = `Bring it back, or go on without it: ${shellLine(unmoor('skip', pass.summary.id, object.name))}`;
    pass.wait({ object, reason: 'MemberDown', message: 'the hub does not see it ready again yet', remedy, since });
    pass.stuck.add(object.name);
    return cluster;
  }
  // A later drain has moved some of the same workloads on, so the first placement comes back only in reverse order.
  const isOut = (it: RollCluster): boolean =>
    ['draining', 'maintenance', 'returning', 'restoring'].includes(it.phase) || (it.phase === 'failed' && !!it.drained);
  const moves = (it: RollCluster): boolean => !pass.stuck.has(it.target.name);
  const ahead = pass.clusters.find((it) =>
    it.order > order ? isOut(it) && (moves(it) || !isStopping(pass.summary)) : it.phase === 'restoring' && moves(it),
  );
  if (!ahead || !cluster.restores) return enter(pass, cluster, cluster.wasCordoned ? 'soaking' : 'restoring');
  pass.wait({
    object,
    reason: 'AwaitsOthers',
    message: `it is restored after ${ahead.target.name}`,
    remedy: `Wait, or go on without that one: ${shellLine(unmoor('skip', pass.summary.id, ahead.target.name))}`,
    since,
  });
  return cluster;
};

function failToReturn(pass: RollPass, cluster: RollCluster, why: string): RollCluster {
  return isStopping(pass.summary) ? enter(pass, cluster, 'cancelled', why) : fail(pass, cluster, 'returning', why);
}

const restoring: Step = async (pass, given) => {
  const child = await runChild(pass, 'uncordon', given, skipOf(pass, given) !== undefined);
  if (child === 'open') return given;
  if (child === 'never') return failToReturn(pass, given, 'its uncordon had not begun');
  const [cluster, why] = [withRun(given, child), endOf(child)];
  if (why) return failToReturn(pass, cluster, why);
  const unready = child.ledger.items('receipt.warnings').filter(({ reason }) => reason === 'ReplacementNotReady');
  const notRestored = child.ledger.size('receipt.kept') || undefined;
  return enter(pass, { ...cluster, drained: false, unready: unready.length, notRestored }, 'soaking');
};

const soaking: Step = async (pass, cluster) => {
  const { target: object, unready, since } = cluster;
  if (isStopping(pass.summary)) return enter(pass, cluster, 'cancelled', 'it is back in service');
  const message = `${unready} of its workloads did not turn ready in it. The next cluster may fare the same`;
  const risk = { object, reason: 'ReplacementNotReady', message } as const;
  if (unready && !pass.acceptsOutage([risk], 'Cancel the roll')) return cluster;

  const member = await pass.memberOf(cluster);
  if (!member) return fail(pass, cluster, 'soaking', GONE);
  if (!member.ready) {
    pass.wait({
      object,
      reason: 'MemberDown',
      message: 'the hub no longer sees it ready',
      remedy: 'Bring it back. Its soak then begins again.',
      atOnce: true,
    });
    return { ...cluster, since: undefined };
  }
  if (!since) return enter(pass, cluster, 'soaking');
  const { soakMs = 0 } = pass.options;
  const until = new Date(Date.parse(since) + soakMs);
  if (pass.now >= Number(until))
    return enter(pass, cluster, 'done', cluster.wasCordoned ? 'it stays cordoned, as it was' : undefined);
  pass.isBusy = true;
  pass.wait({
    object,
    reason: 'Soaking',
    message: `it has to stay ready for ${durationOf(soakMs)}, until ${utc(until.toISOString())}`,
    remedy: 'Wait.',
    since,
  });
  return cluster;
};

const failed: Step = async (pass, cluster) => {
  const { summary } = pass;
  const { target: object, retry, why = '' } = cluster;
  if (isStopping(summary)) return putBack(pass, cluster);
  // Whoever repeats the command may have fixed something.
  if (retry && summary.amendments > retry.amendments) {
    const member = await pass.memberOf(cluster);
    const serves = !member || !isCordoned(member);
    const isHeld = retry.phase === 'draining' && serves && !(await mayDrainAgain(pass, cluster));
    return isHeld ? cluster : enter(pass, { ...cluster, turn: cluster.turn + 1 }, retry.phase);
  }
  const command = unmoor('resume', summary.id);
  const remedy = `Run ${shellLine(command)} to have it tried again, or ${shellLine(unmoor('skip', summary.id, object.name))}.`;
  pass.wait({ object, reason: 'RollStopped', message: why, remedy, command, atOnce: true });
  return cluster;
};

const orSkipped =
  (step: Step): Step =>
  (pass, cluster) =>
    skipped(pass, cluster) ?? step(pass, cluster);

/** A drain or uncordon that is open is cancelled first, and its cluster is skipped once that has failed it. */
const STEPS: Partial<Record<Phase, Step>> = {
  pending: orSkipped((_, cluster) => cluster),
  draining,
  maintenance: orSkipped(maintenance),
  returning: orSkipped(returning),
  restoring,
  soaking: orSkipped(soaking),
  failed: orSkipped(failed),
};

/** Takes each cluster one step on, the last first, as an earlier one may wait for it. */
export async function advanceAll(pass: RollPass): Promise<void> {
  for (const cluster of pass.clusters.reverse()) {
    const next = (await STEPS[cluster.phase]?.(pass, cluster)) ?? cluster;
    pass.ledger.put('roll', next);
    pass.isBusy ||= next.phase !== cluster.phase;
  }
  pass.facts.amendmentsPassedOn = pass.summary.amendments;
}
