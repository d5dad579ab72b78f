import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import type { KubeconfigLookup } from '../../config/known-clusters.js';
import { withoutSecrets } from '../../io/secrets.js';
import { durationOf } from '../../model/duration.js';
import type { HookConfig } from '../../model/hook-config.js';
import { type HookAnswer, type HookCall, POLL_FOR_MS } from '../../model/hooks.js';
import type { TeardownRequest } from '../../model/request.js';
import { printable } from '../../model/text.js';
import { type Reply, runCommand } from './command.js';
import { post } from './url.js';

export interface HookInput {
  hub: TeardownRequest['hub'];
  call: HookCall;
}

const CHARACTERS_KEPT = 1000;
const [FIRST_POLL_MS, LONGEST_POLL_MS] = [1000, 30_000];
/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const SECRET_NAME = /TOKEN|SECRET|PASS|KEY|CREDENTIAL/i;

/** Calls a hook, and again for as long as it says "not yet", up to `POLL_FOR_MS`. */
export async function callHook(
  known: KubeconfigLookup,
  { hub, call }: HookInput,
  signal: AbortSignal,
  isAfterCrash = false,
): Promise<HookAnswer> {
  const { key, attempt, name, at, cluster, teardown, objects, undo = false, timeoutMs } = call;
  const answer = (outcome: HookAnswer['outcome'], ...words: string[]): HookAnswer => ({
    key,
    attempt,
    outcome,
    output: words.filter(Boolean).join(': '),
  });
  // Much may have changed while no worker ran, so a pass decides first whether it is still due.
  if (isAfterCrash) return answer('not-yet');
  const hook = (await known.find('hubs', hub.id))?.settings?.hooks?.find((it) => it.name === name && it.at === at);
  if (!hook) return answer('failed', "is not in this worker's config");

  const payload = { key, at, hub: hub.name, cluster, teardown, objects, undo };
  const [deadline, reportAt] = [Date.parse(call.since) + timeoutMs, Date.now() + POLL_FOR_MS];
  const timedOut = `timed out after ${durationOf(timeoutMs)}`;
  for (let pollMs = FIRST_POLL_MS; ; pollMs = Math.min(2 * pollMs, LONGEST_POLL_MS)) {
    // A repeat after a crash gets the whole time, as it has the whole work to do.
    const limit = AbortSignal.timeout(Math.min(timeoutMs, LONGEST_TIMER_MS));
    const reply = await ask(hook, payload, AbortSignal.any([signal, limit]));
    signal.throwIfAborted();
    const output = endOf(reply.output);
    if (limit.aborted && reply.outcome !== 'done') return answer('failed', timedOut, output);
    if (reply.outcome !== 'not-yet') return answer(reply.outcome, reply.why ?? '', output);
    if (Date.now() >= deadline) return answer('failed', timedOut, output);
    await sleep(Math.min(reply.retryAfterMs ?? pollMs, deadline - Date.now(), POLL_FOR_MS), undefined, { signal });
    if (Date.now() >= reportAt) return answer('not-yet', output);
  }
}

function ask(
  { run, url = '', secretFile = '', folder }: HookConfig,
  payload: object,
  signal: AbortSignal,
): Promise<Reply> {
  return run ? runCommand(run, folder, payload, signal) : post(url, secretFile, payload, signal);
}

/** It reaches the history, so it is scrubbed before it is cut: half a secret would no longer be recognised. */
export function endOf(output: string): string {
  const secrets = Object.entries(process.env).flatMap(([name, value = '']) =>
    SECRET_NAME.test(name) && value.length >= 8 ? [value] : [],
  );
  const scrubbed = withoutSecrets(stripVTControlCharacters(output), secrets).replace(
    /\b([\w-]{0,40}(?:token|secret|password|api[_-]?key)[\w-]{0,40}["']?\s?[=:]\s?["']?)[^\s"']+/gi,
    '$1[hidden]',
  );
  const characters = [
    ...printable(
      scrubbed
        .trim()
        .split(/\s*[\r\n]\s*/)
        .join(' | '),
    ),
  ];
  return characters.length > CHARACTERS_KEPT ? `…${characters.slice(-CHARACTERS_KEPT).join('')}` : characters.join('');
}
