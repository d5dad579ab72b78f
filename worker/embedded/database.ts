import { existsSync } from 'node:fs';
import { mkdir, rename, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { Refusal } from '../../model/refusal.js';
import { readJsonFile, writeJsonFile } from './json-file.js';
import { type Layout, sqliteFileIn } from './layout.js';

const RECORD_FILE = 'created-by.json';

const DatabaseRecord = z.object({
  serverVersion: z.string().regex(/^\d+\.\d+\.\d+$/),
  /** Tells this database's server from another folder's on the same port. */
  namespaceId: z.string().min(1),
});
export type DatabaseRecord = z.infer<typeof DatabaseRecord>;

/** Undefined only if there is no database yet: a damaged one is never silently replaced by an empty one. */
export async function readDatabaseRecord(layout: Layout): Promise<DatabaseRecord | undefined> {
  if (!existsSync(layout.database)) return undefined;
  const recordFile = join(layout.database, RECORD_FILE);
  const sqliteFile = sqliteFileIn(layout.database);
  const record = await readJsonFile(recordFile, DatabaseRecord);
  const hasData = existsSync(sqliteFile) && (await stat(sqliteFile)).size > 0;
  if (record && hasData) return record;
  throw new Refusal(
    'StateFolderDamaged',
    `${record ? sqliteFile : recordFile} is missing or damaged. Restore ${layout.database} from a backup, ` +
      'or move it away to start without its teardowns.',
  );
}

/** `fill` sets up a database in the folder it is given, and leaves no server running on it. */
export async function createDatabase(
  layout: Layout,
  fill: (database: string) => Promise<DatabaseRecord>,
): Promise<DatabaseRecord> {
  await rm(layout.unfinishedDatabase, { recursive: true, force: true });
  await mkdir(layout.unfinishedDatabase, { mode: 0o700 });
  const record = await fill(layout.unfinishedDatabase);
  await writeJsonFile(join(layout.unfinishedDatabase, RECORD_FILE), record);
  await rename(layout.unfinishedDatabase, layout.database);
  return record;
}
