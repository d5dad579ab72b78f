// Loaded ahead of each CLI that a test starts. It follows what Scenario.hurry() writes into the state folder.
import { existsSync, readFileSync, watchFile } from 'node:fs';
import path from 'node:path';
import { TIMINGS } from '../../dist/model/timings.js';

const defaults = { ...TIMINGS };
const file = path.join(process.env.UNMOOR_STATE_DIR ?? '', 'test-timings.json');
const load = () => Object.assign(TIMINGS, defaults, existsSync(file) && JSON.parse(readFileSync(file, 'utf8')));
load();
watchFile(file, { interval: 200, persistent: false }, load);
