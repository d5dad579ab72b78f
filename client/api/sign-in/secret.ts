import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { openStateFolder } from '../../../config/state-folder.js';
import { withFileLock } from '../../../io/file-lock.js';
import { OWNER_ONLY, replaceFile } from '../../../io/replace-file.js';
import { readTextFile } from '../../../io/text-file.js';
import { Refusal } from '../../../model/refusal.js';
import { readKey } from '../../../worker/key-file.js';

export const newSecret = (): string => randomBytes(32).toString('hex');

/** Makes it on first use, for the state folder's owner alone, and returns its path. */
export async function secretFile(name: string, stateDir?: string): Promise<string> {
  const file = join(await openStateFolder(stateDir), name);
  await withFileLock(`${file}.lock`, async () => {
    if (!existsSync(file)) await replaceFile(file, `${newSecret()}\n`, OWNER_ONLY);
  });
  return file;
}

/** Replicas share unmoor's key, and whoever can read that can approve anything already. */
export async function sessionSecret(stateDir?: string): Promise<string> {
  const { UNMOOR_KEY_FILE: keyFile } = process.env;
  if (keyFile) return readKey(keyFile).data.secret;
  const file = await secretFile('session.key', stateDir);
  const secret = readTextFile(file, 'StateFolderDamaged').trim();
  if (secret.length >= 32) return secret;
  throw new Refusal('StateFolderDamaged', `${file} is damaged. Delete it, which signs everybody out of the console.`);
}
