import { Context } from '@temporalio/activity';
import { ApplicationFailure } from '@temporalio/common';

/** A failed attempt, to be retried. It reaches the history, so it carries no cause and no stack, which hold paths and URLs. */
export function setback(message: string): ApplicationFailure {
  const { info, log } = Context.current();
  if (info.attempt === 1) log.error(`${message} It is tried again.`);
  return Object.assign(ApplicationFailure.retryable(message, 'Setback'), { stack: '' });
}

/** Such as EACCES or ECONNREFUSED. */
export function codeOf(error: unknown): string {
  const { code, cause, name } = error as { code?: unknown; cause?: { code?: unknown }; name?: string };
  return [code, cause?.code, name].find((it) => typeof it === 'string') ?? 'unknown error';
}
