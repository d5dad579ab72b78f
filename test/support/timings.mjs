// Loaded into each process of unmoor that a test starts. It follows what Scenario.hurry() writes into the state folder.
import { existsSync, readFileSync, unwatchFile, watchFile } from 'node:fs';
import path from 'node:path';
import { TIMINGS } from '../../dist/model/timings.js';
import './key-exchange.mjs';

const defaults = { ...TIMINGS };
let file;

export function followTimingsIn(stateDir) {
  if (file) unwatchFile(file);
  file = path.join(stateDir, 'test-timings.json');
  const load = () => Object.assign(TIMINGS, defaults, existsSync(file) && JSON.parse(readFileSync(file, 'utf8')));
  load();
  watchFile(file, { interval: 200, persistent: false }, load);
}

followTimingsIn(process.env.UNMOOR_STATE_DIR ?? '');
