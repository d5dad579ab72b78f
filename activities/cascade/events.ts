import { digestOf } from '../../model/digest.js';
import { addressOf, describe, toReference } from '../../model/reference.js';
import type { CascadePass } from './pass.js';

const MOST_BLOCKERS = 5;
/** The API server keeps an Event for an hour by default. */
const REPEAT_MS = 30 * 60_000;

/** Whoever deleted a guarded object has no terminal of unmoor's, so its blockers and gate go where they look: into its Events. */
export function announce(pass: CascadePass): void {
  const { summary, ledger, target, session } = pass;
  if (!summary.request.cascade?.byGuard) return;
  const { id, gate } = summary;
  const current = new Set(pass.waits.map(({ object, reason }) => addressOf(object) + reason));
  const blockers = ledger.sorted('blockers').filter(({ object, reason }) => current.has(addressOf(object) + reason));
  const notes = blockers.slice(0, MOST_BLOCKERS).map(({ object, reason, message, remedy }) => ({
    reason,
    message: `${describe(object)}: ${message}. ${remedy} See: unmoor status ${id}`,
  }));
  if (gate)
    notes.push({ reason: 'ApprovalNeeded', message: `The ${gate.name} gate is open. See: unmoor status ${id}` });

  const at = new Date(pass.now).toISOString();
  const period = Math.floor(Math.max(0, pass.now - Date.parse(summary.startedAt)) / REPEAT_MS);
  for (const { reason, message } of notes) {
    const name = `unmoor.${digestOf([id, message, String(period)])}`;
    // Sent once: an Event that is refused, as in a Terminating namespace, must hold nothing up.
    if (session.waitTracker.wasTried(name)) continue;
    pass.create(
      { apiVersion: 'v1', kind: 'Event', namespace: target.namespace ?? 'default', name },
      {
        type: 'Warning',
        reason,
        message: message.slice(0, 1000),
        involvedObject: toReference(target),
        source: { component: 'unmoor' },
        firstTimestamp: at,
        lastTimestamp: at,
        count: 1,
      },
    );
  }
}
