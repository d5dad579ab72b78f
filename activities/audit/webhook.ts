import { createHmac } from 'node:crypto';
import { Context } from '@temporalio/activity';
import { readTextFile } from '../../io/text-file.js';
import { USER_AGENT } from '../../io/user-agent.js';
import { webhookUrlSchema } from '../../model/config-parts.js';
import type { WebhookConfig } from '../../model/config.js';
import type { Notice } from '../../model/notice.js';
import { codeOf, setback } from './setback.js';

const ANSWER_WITHIN_MS = 5000;

function readSetting(key: string, file: string): string {
  let content: string;
  try {
    content = readTextFile(file).trim();
  } catch {
    throw setback(`The config's webhook.${key} cannot be read.`);
  }
  if (!content) throw setback(`The config's webhook.${key} is empty.`);
  return content;
}

/** Its files are read for each attempt, so a rotated secret needs no restart. */
export async function deliver({ url, urlFile, secretFile }: WebhookConfig, notice: Notice): Promise<void> {
  const address = webhookUrlSchema.safeParse(urlFile ? readSetting('urlFile', urlFile) : url).data;
  if (!address) throw setback("The config's webhook.urlFile holds no http or https URL.");
  const secret = secretFile && readSetting('secretFile', secretFile);
  const signal = AbortSignal.any([Context.current().cancellationSignal, AbortSignal.timeout(ANSWER_WITHIN_MS)]);
  const response = await postSigned(address, secret, { ...notice, mrkdwn: false, unfurl_links: false }, signal).catch(
    (error: unknown) => {
      throw setback(`The webhook's receiver does not answer: ${codeOf(error)}.`);
    },
  );
  await response.body?.cancel().catch(() => undefined);
  if (!response.ok) throw setback(`The webhook's receiver answered ${response.status}.`);
}

/** `sentAt` is signed too, so that a receiver can refuse a copy. */
export function postSigned(
  url: string,
  secret: string | undefined,
  content: object,
  signal: AbortSignal,
): Promise<Response> {
  const body = JSON.stringify({ ...content, sentAt: new Date().toISOString() });
  const headers: Record<string, string> = { 'content-type': 'application/json', 'user-agent': USER_AGENT };
  if (secret) headers['x-unmoor-signature'] = `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`;
  return fetch(url, { method: 'POST', headers, body, redirect: 'manual', signal });
}
