import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

/** Call at the top of a test file: gives a maker of folders that are removed after its last test. */
export function scratchFolders() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'unmoor-test-')));
  afterAll(() => rmSync(root, { recursive: true, force: true }));
  return (prefix = 'folder-') => mkdtempSync(join(root, prefix));
}

export function writeScript(folder: string, name: string, body: string) {
  const path = join(folder, name);
  writeFileSync(path, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  return path;
}

export async function until(condition: () => unknown) {
  const deadline = Date.now() + 90_000;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`Never became true: ${condition}`);
    await sleep(5);
  }
}

export const refusal = (code: string, text = '') => ({ name: 'Refusal', code, message: expect.stringContaining(text) });
