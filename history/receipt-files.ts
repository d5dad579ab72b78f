import { mkdir, open, readdir } from 'node:fs/promises';
import path from 'node:path';
import { z } from 'zod';
import { MOST_MIB } from '../io/bounded.js';
import { replaceFile } from '../io/replace-file.js';
import { readTextFile } from '../io/text-file.js';
import { messageOf, Refusal } from '../model/refusal.js';
import { runOf, splitRun, stampOf } from '../model/runs.js';
import type { Teardown } from '../model/teardown.js';
import type { TeardownEvent } from '../model/timeline.js';

/** A teardown as `status --full` has it, and its history. */
export interface ReceiptFile extends Teardown {
  format: 1;
  exportedAt: string;
  events: TeardownEvent[];
}

const list = z.array(z.unknown());
const outlineSchema = z.object({
  format: z.literal(1),
  id: z.string(),
  steps: list,
  events: list,
  plan: z.object({ delete: list }),
  receipt: z.object({ deleted: list, approvals: list }),
});
const STAMP = /\.(\d{8}T\d{9}Z)\.json$/;

/** An id is used again when a teardown is cancelled and repeated, so the name has the start too. */
function nameOf({ id, startedAt }: Teardown): string {
  return `${encodeURIComponent(id)}.${stampOf(startedAt)}.json`;
}

/** The file appears whole or not at all, and is on the disk when this returns. */
export async function storeReceipt(folder: string, receipt: ReceiptFile): Promise<void> {
  await mkdir(folder, { recursive: true });
  await replaceFile(path.join(folder, nameOf(receipt)), `${JSON.stringify(receipt, null, 2)}\n`);
  const directory = await open(folder);
  // Some network and FUSE file systems cannot sync a directory.
  await directory.sync().catch(() => undefined);
  await directory.close();
}

/** That of a `run`, or of the last teardown to start under an id. */
export async function findReceipt(folders: string[], idOrRun: string): Promise<ReceiptFile | undefined> {
  const { id, stamp: wanted } = splitRun(idOrRun);
  const found: { file: string; stamp: string }[] = [];
  for (const folder of new Set(folders)) {
    const names = await readdir(folder).catch((error: NodeJS.ErrnoException) => {
      if (error.code === 'ENOENT') return [];
      throw new Refusal('BadReceipt', `Cannot look for a receipt in ${folder}: ${error.message}`);
    });
    for (const name of names) {
      const stamp = STAMP.exec(name)?.[1];
      if (stamp && stamp === (wanted ?? stamp) && name.replace(STAMP, '') === encodeURIComponent(id))
        found.push({ file: path.join(folder, name), stamp });
    }
  }
  const file = found.sort((a, b) => a.stamp.localeCompare(b.stamp)).at(-1)?.file;
  if (!file) return undefined;
  try {
    const content: unknown = JSON.parse(readTextFile(file, 'BadReceipt', MOST_MIB.receipt));
    if (outlineSchema.safeParse(content).data?.id !== id) throw new Error('it lacks a part, or has a newer format');
    const receipt = content as ReceiptFile;
    // Format 1 at first had neither.
    return { ...receipt, run: runOf(receipt), plan: { ...receipt.plan, edits: receipt.plan.edits ?? [] } };
  } catch (error) {
    throw new Refusal('BadReceipt', `${file} is no receipt of ${id}: ${messageOf(error)}`);
  }
}
