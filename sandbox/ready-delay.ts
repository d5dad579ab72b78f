import { readFileSync } from 'node:fs';
import { rename, rm, writeFile } from 'node:fs/promises';
import { readyDelayFile } from './layout.js';

/** Sets how long a member's Pods take to turn Ready. Infinity is never; undefined restores the default. */
export async function writeReadyDelay(directory: string, member: string, seconds: number | undefined): Promise<void> {
  const file = readyDelayFile(directory, member);
  if (seconds === undefined) return rm(file, { force: true });
  // Renamed into place, as a reader could take a half-written file for no delay.
  await writeFile(`${file}.new`, `${seconds}\n`);
  await rename(`${file}.new`, file);
}

export function readReadyDelay(directory: string, member: string): number | undefined {
  try {
    const seconds = Number.parseFloat(readFileSync(readyDelayFile(directory, member), 'utf8'));
    return Number.isNaN(seconds) ? undefined : seconds;
  } catch {
    return undefined;
  }
}
