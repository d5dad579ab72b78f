import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { z } from 'zod';
import { keyFrom } from '../history/keys.js';
import { OWNER_ONLY, replaceFile } from '../io/replace-file.js';
import { hideFromLog } from '../io/secrets.js';
import { readTextFile } from '../io/text-file.js';
import { CLOCK_SKEW_MS, type Key } from '../model/key.js';
import { Refusal } from '../model/refusal.js';

const lineSchema = z.tuple([z.iso.datetime({ offset: true }), z.string().regex(/^[!-~]{32,}$/)]);

/** One line: when the key was made, and the secret. */
export function readKey(file: string): Key {
  const [time, secret] = lineSchema.safeParse(readTextFile(file, 'BadSetting').trim().split(/\s+/)).data ?? [];
  if (time === undefined || secret === undefined) {
    const recipe = 'echo "$(date -u +%FT%TZ) $(openssl rand -hex 32)"';
    throw new Refusal(
      'BadSetting',
      `The key file ${file} must hold a time and a secret of 32 characters or more, as from: ${recipe}`,
    );
  }
  // Until then, nothing would need a signature.
  if (Date.parse(time) > Date.now() + CLOCK_SKEW_MS)
    throw new Refusal('BadSetting', `The key file ${file} is dated ${time}, which is still to come. Check the clock.`);
  hideFromLog(secret);
  return keyFrom({ secret, since: Date.parse(time) });
}

/** Callers must take turns. */
export async function ensureKey(file: string): Promise<Key> {
  if (!existsSync(file))
    await replaceFile(file, `${new Date().toISOString()} ${randomBytes(32).toString('hex')}\n`, OWNER_ONLY);
  return readKey(file);
}
