import { CancellationScope, setHandler } from '@temporalio/workflow';
import { z } from 'zod';
import { approve } from '../../model/approvals.js';
import { objectionToApproval } from '../../model/gates.js';
import type { Ledger } from '../../model/ledger.js';
import { pauseSchema, unpauseSchema } from '../../model/pause.js';
import { TEMPORAL_SIGNAL } from '../../model/person.js';
import { objectionToAdvance } from '../../model/protection.js';
import {
  amendmentSchema,
  type Answer,
  answerSchema,
  leaveSchema,
  overrideSchema,
  skipSchema,
  splitAdvance,
} from '../../model/request.js';
import type { Summary } from '../../model/summary.js';
import {
  amend,
  cancel,
  expireIfDue,
  ignore,
  leave,
  override,
  pause,
  reject,
  skip,
  spendCodes,
  unpause,
} from '../../model/transitions.js';
import { now } from './clock.js';
import { key } from './key.js';
import {
  amendSignal,
  approveSignal,
  dataOf,
  leaveSignal,
  overrideSignal,
  pauseSignal,
  rejectSignal,
  skipSignal,
  unpauseSignal,
} from './messages.js';

const codeSchema = z.object({ code: z.string() });
const NO_CODE = 'it lacks the code that `unmoor status` shows';

/** Folds signals and cancel requests into the summary. One that does not fit is recorded and changes nothing else. */
export function listen(summary: Summary, ledger: Ledger, onChange: () => void): void {
  function handle<T extends { authenticatedBy?: string }>(
    signal: typeof approveSignal,
    schema: z.ZodType<T>,
    act: (payload: T) => string | void,
    /** Why it does not count without a signature, if it does not. */
    objectionToUnsigned: (payload: T, code?: string) => string | undefined,
  ): void {
    const take = (data: T, isSigned?: boolean, code?: string): string | void =>
      isSigned
        ? act({ authenticatedBy: TEMPORAL_SIGNAL, ...data })
        : (objectionToUnsigned(data, code) ?? act({ ...data, authenticatedBy: TEMPORAL_SIGNAL }));
    setHandler(signal, (payload, isSigned) => {
      const code = codeSchema.safeParse(dataOf(payload)).data?.code;
      const { data, error } = schema.safeParse(dataOf(payload));
      // A signal that came while no worker ran is handled before the timer that had fired by then.
      expireIfDue(summary, now());
      const why = error
        ? `malformed: ${error.issues[0]?.path.join('.') || 'expected an object'}`
        : take(data, isSigned, code);
      if (why) ignore(summary, signal.name, why, now());
      // The history shows the code to anyone, so it must not go on to answer what is still open.
      if (code && codesOf(summary).includes(code) && (why || summary.gate)) spendCodes(summary);
      onChange();
    });
  }

  const unsignedAnswer = (answer: Answer, code?: string): string | undefined =>
    objectionToApproval(summary, ledger, answer) ??
    (code && code === key?.answerCode(summary, answer.digest) ? undefined : NO_CODE);
  const unsignedUnpause = (_: unknown, code?: string): string | undefined =>
    code && code === key?.unpauseCode(summary) ? undefined : NO_CODE;

  const unsigned = (): string => 'it is not signed: use the command instead';

  handle(
    amendSignal,
    amendmentSchema,
    (amendment) => {
      amend(summary, amendment, now());
      return objectionToAdvance(
        summary,
        amendment.approve.map((it) => splitAdvance(it).gate),
      );
    },
    () => 'it is not signed: repeat the command instead',
  );
  handle(
    approveSignal,
    answerSchema,
    (answer) => objectionToApproval(summary, ledger, answer) ?? approve(summary, ledger, answer, now()),
    unsignedAnswer,
  );
  handle(rejectSignal, answerSchema, (answer) => reject(summary, answer, now()), unsignedAnswer);
  handle(
    leaveSignal,
    leaveSchema,
    (request) => leave(summary, request, now()),
    (_, code) => (code && summary.gate && code === key?.answerCode(summary, summary.gate.digest) ? undefined : NO_CODE),
  );
  handle(overrideSignal, overrideSchema, (request) => override(summary, request, now()), unsigned);
  handle(skipSignal, skipSchema, (request) => skip(summary, ledger, request, now()), unsigned);
  // Stopping is the safe side, so a pause counts whatever comes with it.
  handle(
    pauseSignal,
    pauseSchema.catch(pauseSchema.parse({})),
    (request) => pause(summary, request, now()),
    () => undefined,
  );
  handle(unpauseSignal, unpauseSchema.prefault({}), (request) => unpause(summary, request, now()), unsignedUnpause);
  CancellationScope.current().cancelRequested.catch(() => {
    cancel(summary, now());
    onChange();
  });
}

function codesOf(summary: Summary): (string | undefined)[] {
  return [
    key?.unpauseCode(summary),
    ...(summary.gate?.accepts ?? []).map((digest) => key?.answerCode(summary, digest)),
  ];
}
