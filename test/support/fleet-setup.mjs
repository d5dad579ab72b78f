import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Only makes the folder in which workers note their sandboxes. A sandbox starts with a worker's first openFleet(). */
export default function setUp() {
  process.env.UNMOOR_TEST_SANDBOXES = mkdtempSync(join(tmpdir(), 'unmoor-test-'));
}
