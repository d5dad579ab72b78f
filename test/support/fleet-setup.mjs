import { spawnSync } from 'node:child_process';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Makes the folder in which workers note their sandboxes. A sandbox starts with a worker's first openFleet(). */
export default function setUp() {
  process.env.UNMOOR_TEST_SANDBOXES = mkdtempSync(join(tmpdir(), 'unmoor-test-'));
  // The tests start and terminate workflows, so they must never find a server of yours.
  delete process.env.TEMPORAL_ADDRESS;
  favourThroughput();
}

/** Some thirty Go servers share the cores. Every process that the tests start inherits these settings. */
function favourThroughput() {
  // With a thread each and roomy heaps, they waste less in scheduling and collecting.
  process.env.GOMAXPROCS ??= '1';
  process.env.GOGC ??= '400';
  process.env.GODEBUG ??= 'madvdontneed=0,gcshrinkstackoff=1';
  // V8's helper threads find no idle core either.
  process.env.NODE_OPTIONS ??= '--v8-pool-size=1';
  // A busy Go runtime wakes every 20 µs, and each wake-up preempts. On Linux, these two cut the context switches.
  spawnSync('chrt', ['--batch', '--pid', '0', `${process.pid}`]);
  try {
    // A timer may fire up to 20 ms late, together with others. More saves little CPU, and lengthens the waits.
    writeFileSync('/proc/self/timerslack_ns', '20000000');
  } catch {
    // The tests only take longer.
  }
}
