// npm run bench -- startup: the CPU time of `unmoor --help`, against that of `node -e 0`.
import { spawnSync } from 'node:child_process';
import { CLI } from '../io/package-root.js';

const [ROUNDS, MOST_TIMES] = [15, 3];

/** Node does not tell what a child has used, and a hook inside the child would add to it. */
function cpuSeconds(...args: string[]): number {
  const script = 'TIMEFORMAT="%3U %3S"; time "$@" >/dev/null';
  const { status, stderr } = spawnSync('bash', ['-c', script, 'bash', process.execPath, ...args], {
    encoding: 'utf8',
    env: { ...process.env, LC_ALL: 'C' },
  });
  if (status !== 0) throw new Error(`node ${args.join(' ')} failed: ${stderr}`);
  return stderr.split(' ').reduce((sum, seconds) => sum + Number(seconds), 0);
}

// In turns, so that a busy machine slows both alike.
let [floor, help] = [0, 0];
for (let round = 0; round < ROUNDS; round++) {
  floor += cpuSeconds('-e', '0');
  help += cpuSeconds(CLI, '--help');
}
const ms = (total: number): string => `${Math.round((1000 * total) / ROUNDS)} ms`;
console.log(
  `unmoor --help: ${ms(help)} of CPU, node -e 0: ${ms(floor)}. ${(help / floor).toFixed(2)} times, of at most ${MOST_TIMES}.`,
);
process.exitCode = help <= MOST_TIMES * floor ? 0 : 1;
