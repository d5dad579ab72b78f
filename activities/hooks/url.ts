import { readTextFile } from '../../io/text-file.js';
import { codeOf } from '../audit/setback.js';
import { postSigned } from '../audit/webhook.js';
import { OUTPUT_READ, type Reply } from './command.js';

const SHORTEST_POLL_MS = 1000;

export async function post(url: string, secretFile: string, payload: object, signal: AbortSignal): Promise<Reply> {
  const failed = (why: string, output = ''): Reply => ({ outcome: 'failed', why, output });
  let secret: string;
  try {
    secret = readTextFile(secretFile).trim();
  } catch {
    return failed('has a secretFile that cannot be read');
  }
  if (!secret) return failed('has an empty secretFile');
  try {
    const response = await postSigned(url, secret, payload, signal);
    const output = (await startOf(response)).replaceAll(secret, '[hidden]');
    if (response.status === 200) return { outcome: 'done', output };
    if (response.status !== 202) return failed(`answered ${response.status}`, output);
    return { outcome: 'not-yet', output, retryAfterMs: delayOf(response.headers.get('retry-after') ?? '') };
  } catch (error) {
    return failed(`does not answer (${codeOf(error)})`);
  }
}

/** A body may have no end. */
async function startOf({ body }: Response): Promise<string> {
  let text = '';
  for await (const chunk of body?.pipeThrough(new TextDecoderStream()) ?? [])
    if ((text += chunk).length > OUTPUT_READ) break;
  return text.slice(0, OUTPUT_READ);
}

/** In seconds, or as a date. */
function delayOf(retryAfter: string): number | undefined {
  const ms = /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
  return Number.isNaN(ms) ? undefined : Math.max(SHORTEST_POLL_MS, ms);
}
