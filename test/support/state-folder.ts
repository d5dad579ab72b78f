import { existsSync } from 'node:fs';
import { cp } from 'node:fs/promises';
import path from 'node:path';
import { layoutOf } from '../../worker/embedded/layout.js';
import { attachToEmbeddedServer } from './library.js';

/** Gives a state folder a copy of an empty database, which spares the server start that makes its schema. */
export async function copyEmptyDatabaseInto(stateDir: string) {
  const template = path.join(process.env.UNMOOR_TEST_SANDBOXES, `${process.pid}-state`);
  const { database } = layoutOf(template);
  if (!existsSync(database)) await (await attachToEmbeddedServer(template, process.env, () => {})).release();
  await cp(database, layoutOf(stateDir).database, { recursive: true });
}
