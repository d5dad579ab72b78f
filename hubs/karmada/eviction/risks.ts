import { baselineOf, measureOf } from '../../../model/evidence/capacity.js';
import type { Cause, MoveFacts, TargetFacts } from '../../../model/evidence/facts.js';
import { foresee } from '../../../model/evidence/judge.js';
import type { Risk } from '../../../model/lists.js';
import { runsPods } from '../../../model/roles.js';
import { startsElsewhereToo } from '../../../reconcile/eviction/choice.js';
import { alreadyElsewhere } from '../../../reconcile/eviction/stop-first.js';
import { riskOf } from '../../../reconcile/evidence/verdicts.js';
import { isDispatchSuspended, isDivided, targetsOf } from '../api/binding.js';
import { PROTECTED } from '../api/names.js';
import { whyUnscheduled } from '../api/placement.js';
import { type Copy, type HubSnapshot, isDependency } from '../api/snapshot.js';
import { affinityGroupOf } from './affinity-groups.js';
import { droppedFrom } from './bystanders.js';
import { isDividedJob } from './copy-facts.js';
import { moveOf, startOf } from './move.js';
import { mustFreeze } from './old-copy.js';

/** What the outage gate will ask about, as far as a plan can tell. */
export function outagesOf(copy: Copy, snapshot: HubSnapshot, now: number): Risk[] {
  const foreseen = copy.scheduled && !copy.keep ? shortfallOf(copy, moveOf(copy, snapshot, now)) : undefined;
  return [...startOf(copy, snapshot, now).asks, ...(foreseen ? [foreseen] : [])].map((it) => riskOf(copy.template, it));
}

/** What the judge will say if the scheduler places all its replicas, and each cluster runs what it is given. */
function shortfallOf({ binding }: Copy, move: MoveFacts): Cause | undefined {
  const [old] = move.going;
  const living = move.staying.filter(({ life }) => life !== 'down');
  if (move.nowhere || old.run || living.length === 0 || measureOf(move) !== 'replicas') return undefined;
  const given = (target: TargetFacts, added: number): TargetFacts => {
    const ready = (target.formerShare === undefined ? 0 : (target.replicas?.wanted ?? 0)) + added;
    return {
      cluster: target.cluster,
      life: 'alive',
      conditions: old.conditions,
      replicas: { ready, available: ready, wanted: ready },
    };
  };
  // A kind whose replicas Karmada cannot read is given the same spec everywhere.
  const whole = binding.spec.replicas || (old.replicas?.wanted ?? 0);
  const moved = binding.spec.clusters.filter(({ name }) => move.going.some(({ cluster }) => cluster === name));
  const missing = moved.reduce((sum, { replicas = 0 }) => sum + replicas, 0);
  const newcomers = living.filter(({ formerShare }) => formerShare === undefined).slice(0, move.going.length);
  const staying = living.map((target, index) =>
    given(target, move.divided ? (index === 0 ? missing : 0) : newcomers.includes(target) ? whole : 0),
  );
  const others = living.filter(({ formerShare }) => formerShare !== undefined).map((target) => given(target, 0));
  const baseline = baselineOf(old, [...move.going.slice(1), ...others], move.perNode);
  return foresee({ ...move, staying, baseline });
}

/** What is worth knowing beforehand, but opens no gate. */
export function cautionsOf(copy: Copy, snapshot: HubSnapshot): Risk[] {
  const { binding, template, work, returns, foreignTask, keep, role } = copy;
  const candidates = isDependency(copy) ? [] : snapshot.candidatesFor(binding).map(({ metadata }) => metadata.name);
  const others = targetsOf(binding).map(({ name }) => name);
  const suspended = [...new Set([...others, ...candidates])].filter((name) => isDispatchSuspended(binding, name));
  const unscheduled = copy.scheduled && whyUnscheduled(binding);
  const frozen = mustFreeze(copy, snapshot);
  const byKeep = copy.onlyStays && !snapshot.choice.wishes.keepWorkloads;
  const shrinks =
    runsPods(role) && !isDivided(binding) && candidates.length > 0 && candidates.every((name) => others.includes(name));
  const dropped = copy.scheduled && !frozen ? droppedFrom(binding, snapshot).map(({ name }) => name) : [];
  const causes: (Omit<Risk, 'object'> | false | undefined)[] = [
    returns && {
      reason: 'ToleratesCordon',
      message: `it tolerates the cordon, so unmoor leaves an eviction task on its binding to keep it off ${snapshot.name}`,
    },
    unscheduled && { reason: unscheduled, message: 'the scheduler ignores it, so no replacement will come' },
    suspended.length > 0 && {
      reason: 'DispatchSuspended',
      message: `its dispatch to ${suspended.join(', ').slice(0, 200)} is suspended, so no replacement starts there`,
    },
    frozen && {
      reason: 'JobNotRerun',
      message: 'it would run twice, so its binding is left with scheduling suspended',
    },
    shrinks &&
      !frozen &&
      !keep && {
        reason: 'FewerCopies',
        message: 'it already runs on every cluster that fits, so one copy fewer will run',
      },
    frozen &&
      others.length > 1 &&
      isDividedJob(binding) && {
        reason: 'DividedJob',
        message: "the hub divides its completions anew, and will report the other clusters' Jobs as not applied",
      },
    dropped.length > 0 && {
      reason: 'OthersMoveToo',
      message: `it no longer fits ${dropped.join(', ').slice(0, 200)}, so it leaves there too once it is ready elsewhere`,
    },
    !!affinityGroupOf(copy) && {
      reason: 'AffinityGroup',
      message: 'it moves only together with the rest of its affinity group',
    },
    work?.manifests[0]?.marks[PROTECTED] === 'Always' && {
      reason: 'DeletionProtected',
      message: `the label ${PROTECTED} protects it on the hub, but not its copy in ${snapshot.name}`,
    },
    ...(copy.stopFirst
      ? alreadyElsewhere(
          template,
          others.filter((name) => name !== snapshot.name),
        )
      : []),
    copy.stopFirst &&
      role === 'operator' && {
        reason: 'OperatorStopsEarly',
        message: `it stops before its custom resources have left ${snapshot.name}, so their finalizers may hang there`,
      },
    byKeep &&
      runsPods(role) &&
      !frozen &&
      candidates.some((name) => isDivided(binding) || !others.includes(name)) &&
      startsElsewhereToo(template),
    foreignTask && { reason: 'ForeignEviction', message: `${foreignTask.producer} is already evicting it` },
  ];
  return causes.flatMap((cause) => (cause ? [{ object: template, ...cause }] : []));
}
