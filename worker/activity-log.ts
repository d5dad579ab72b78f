import type { Context } from '@temporalio/activity';
import type { ActivityInterceptors } from '@temporalio/worker';
import { describe } from '../model/reference.js';
import { messageOf } from '../model/refusal.js';
import { type Intent, type RefusedWrite, verbOfWrite } from '../model/report.js';
import type { Summary } from '../model/summary.js';
import { type LogFields, logEvent } from './log.js';

const TEARDOWNS_REMEMBERED = 5000;

/** Logs each step and gate that this worker sees a teardown reach, each write, and each activity that fails. */
export function activityLog(): (context: Context) => ActivityInterceptors {
  const lastSeen = new Map<string, string>();
  function noteProgress(id: string, fields: LogFields): void {
    const position = JSON.stringify(fields);
    if (lastSeen.get(id) === position) return;
    if (lastSeen.size >= TEARDOWNS_REMEMBERED) lastSeen.clear();
    lastSeen.set(id, position);
    logEvent('info', fields.gate ? 'A gate is open' : 'Working on a step', fields);
  }

  return (context) => ({
    inbound: {
      async execute(input, next) {
        const { summary, intents } = (input.args[0] ?? {}) as { summary?: Summary; intents?: Intent[] };
        const step = summary?.steps.find(({ state }) => state === 'running')?.name;
        const fields = { teardown: summary?.id, hub: summary?.request.hub.name, step };
        if (summary && step) noteProgress(summary.id, { ...fields, gate: summary.gate?.name });
        try {
          const result = await next(input);
          if (intents) logWrites(intents, result as RefusedWrite[], fields);
          return result;
        } catch (error) {
          const { activityType: activity, attempt } = context.info;
          if (!context.cancellationSignal.aborted)
            logEvent('warn', 'An activity failed', { ...fields, activity, attempt, error: messageOf(error) });
          throw error;
        }
      },
    },
  });
}

/** A write to an object that has changed meanwhile is sent, but has no effect. */
function logWrites(intents: Intent[], refused: RefusedWrite[], fields: LogFields): void {
  for (const intent of intents) {
    const { object } = intent;
    const error = refused.find(({ uid }) => uid === object.uid)?.message;
    const verb = verbOfWrite(intent).toLowerCase();
    const write = { ...fields, verb, object: describe(object), error };
    logEvent(error ? 'warn' : 'info', error ? 'A write was refused' : 'Sent a write', write);
  }
}
