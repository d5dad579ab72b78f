import { verbOf } from './kinds.js';
import { describeChange } from './options.js';
import { describeParts } from './parts.js';
import { describe } from './reference.js';
import type { Summary } from './summary.js';

export interface TeardownEvent {
  at: string;
  type:
    | 'started'
    | 'step'
    | 'gate'
    | 'approved'
    | 'left'
    | 'changed'
    | 'overridden'
    | 'skipped'
    | 'ignored'
    | 'blocked'
    | 'unblocked'
    | 'paused'
    | 'unpaused'
    | 'cancel'
    | 'ended';
  message: string;
}

/** What happened between two successive summaries. */
export function eventsBetween(before: Summary | undefined, after: Summary, at: string): TeardownEvent[] {
  const events: TeardownEvent[] = [];
  const add = (type: TeardownEvent['type'], message: string, reason?: string | null): void =>
    void events.push({ at, type, message: reason ? `${message}: ${reason}` : message });

  if (!before)
    add(
      'started',
      `${after.request.by} asked to ${verbOf({ kind: after.kind, each: after.request.each })} ${after.request.target.name}`,
      after.request.reason,
    );
  for (const { gate, by, inAdvance, reason, only } of after.approvals.slice(before?.approvals.length)) {
    add(
      'approved',
      `${by} approved ${only ? `${describeParts(only)} at ` : ''}the ${gate} gate${inAdvance ? ' in advance' : ''}`,
      reason,
    );
  }
  for (const { by, object, reason } of after.left?.slice(before?.left?.length ?? 0) ?? [])
    add('left', `${by} asked to leave ${describe(object)} in ${after.request.target.name}`, reason);
  const changed = new Set(before?.changes?.map((change) => JSON.stringify(change)));
  for (const change of after.changes ?? [])
    if (!changed.has(JSON.stringify(change))) add('changed', describeChange(change));
  if (after.override && !before?.override)
    add('overridden', `${after.override.by} overrode the config's proceed`, after.override.reason);
  for (const { by, cluster, reason } of after.skipped?.slice(before?.skipped?.length ?? 0) ?? [])
    add('skipped', `${by} asked to skip ${cluster}`, reason);
  const known = new Set(before?.ignoredSignals.map((ignored) => JSON.stringify(ignored)));
  for (const ignored of after.ignoredSignals) {
    if (!known.has(JSON.stringify(ignored))) add('ignored', `ignored the signal ${ignored.signal}`, ignored.why);
  }
  if (after.cancel && !before?.cancel) {
    const { rejection, tooLate, expired } = after.cancel;
    if (expired) add('cancel', `the ${rejection?.gate} gate expired`, rejection?.reason);
    else if (rejection) add('cancel', `${rejection.by} rejected the ${rejection.gate} gate`, rejection.reason);
    else add('cancel', tooLate ? 'a cancel came past the point of no return' : 'a cancel was requested');
  }
  const { pause, unpaused } = after;
  if (unpaused && unpaused.at !== before?.unpaused?.at) add('unpaused', `${unpaused.by} unpaused it`, unpaused.reason);
  if (pause && pause.at !== before?.pause?.at) add('paused', `${pause.by} paused it`, pause.reason);
  const [wasBlocked, blockers] = [before?.counts.blockers ?? 0, after.counts.blockers ?? 0];
  if (blockers > 0 && wasBlocked === 0) add('blocked', `waiting on ${blockers} blocker${blockers === 1 ? '' : 's'}`);
  if (blockers === 0 && wasBlocked > 0) add('unblocked', 'no blocker is left');
  after.steps.forEach(({ name, state }, index) => {
    if (state !== (before?.steps[index]?.state ?? 'pending')) add('step', `${name} ${state}`);
  });
  if (after.gate && after.gate.digest !== before?.gate?.digest) {
    add('gate', `the ${after.gate.name} gate is open, digest ${after.gate.digest}`);
  }
  if (after.ended && !before?.ended) add('ended', after.ended.as, (after.failure ?? after.calledOff)?.message);
  return events;
}
