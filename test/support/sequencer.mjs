import { statSync } from 'node:fs';
import Sequencer from '@jest/test-sequencer';
import { INTEGRATION } from '../../jest.config.js';

/** The files that use their jest worker's sandbox. */
export const ON_A_FLEET =
  /test\/(scenarios\/|crash\/|traps\/|kube\/(server|resource-names)|docs\/guides|deploy\/chart)/;

/** The files that `npm run test:quick` leaves out. */
export const NOT_QUICK = new RegExp(INTEGRATION.join('|').replace('<rootDir>', ''));

/** A worker keeps one sandbox at a time, so the files of one shape run together. Short files fill the gaps at the end. */
const GROUPS = [
  /(scenarios|crash|traps)\/kubefleet/,
  /scenarios\/(replace\.|three-members|installed-hubs)/,
  // These kill the shared worker, which costs least before it has warmed up.
  /scenarios\/(guard-and-why|hooks|roll|schedule|strangers|workloads)\./,
  ON_A_FLEET,
  NOT_QUICK,
  /./,
];
/** Short files that run long, and would end their group alone. */
const LONG =
  /docs\/guides|scenarios\/(crash|interrupted|replace|roll)\.|crash\/sample|bench\/(scale|history)|bad-input/;

export default class extends (Sequencer.default ?? Sequencer) {
  sort(tests) {
    const group = ({ path }) => GROUPS.findIndex((pattern) => pattern.test(path));
    const size = ({ path }) => (LONG.test(path) ? 1e6 : statSync(path).size);
    return [...tests].sort((a, b) => group(a) - group(b) || size(b) - size(a));
  }
}
