import { parseDuration } from '../../client/cli/flags.js';
import { exitCodeOf } from '../../client/cli/outcome.js';
import { didYouMean } from '../../model/suggest.js';
import type { Teardown } from '../../model/teardown.js';

test.each([
  ['90s', 90_000],
  ['10m', 600_000],
  ['1h30m', 5_400_000],
  ['1.5h', 5_400_000],
  ['1m5ms', 60_005],
  ['0s', 0],
  ['24d', 2_073_600_000],
])('the duration %s is %d ms', (text, ms) => expect(parseDuration(text)).toBe(ms));

test.each(['', '90', 's', '-5s', '1h30', '5 m', '5M', '5min', '1,5h', '1e3s', '25d'])('%j is no duration', (text) => {
  expect(() => parseDuration(text)).toThrow(/such as 90s/);
});

test.each([
  ['membr1', ' Did you mean member1 or member2?'],
  ['MEMBER2', ' Did you mean member2 or member1?'],
  ['frankfurt', ' Did you mean prod-frankfurt?'],
  ['edge', ' Did you mean edge-1 or edge-2 or edge-3?'],
  ['staging', ''],
])('%s suggests %j', (typed, text) => {
  expect(didYouMean(typed, ['member2', 'member1', 'prod-frankfurt', 'edge-4', 'edge-3', 'edge-2', 'edge-1'])).toBe(
    text,
  );
});

const both = { strict: true, requireSafe: true };
const unseen = { verification: 'unverified', safeToDestroy: false };
const attested = { verification: 'attested', safeToDestroy: false };
function exitCode(state: string, fields: object, demands: object): number {
  const receipt = { abandoned: [], recreated: [], kept: [], verification: 'verified', safeToDestroy: true, ...fields };
  return exitCodeOf({ kind: 'unjoin', state, receipt } as unknown as Teardown, demands);
}

test.each([
  [{ phase: 'done' }, {}, 0],
  [{ phase: 'skipped' }, {}, 4],
  [{ phase: 'done', notRestored: 1 }, {}, 4],
  [{ phase: 'done' }, { abandoned: [{}] }, 4],
])('a roll with the cluster %j and the receipt %j exits %i under --strict', (cluster, fields, code) => {
  const receipt = { abandoned: [], recreated: [], verification: 'verified', ...fields };
  expect(exitCodeOf({ kind: 'roll', state: 'completed', clusters: [cluster], receipt } as any, { strict: true })).toBe(
    code,
  );
});

test.each([
  ['completed', { kept: [{}] }, both, 0],
  ['completed', { ...unseen, abandoned: [{}] }, {}, 0],
  ['completed', { abandoned: [{}] }, { strict: true }, 4],
  ['completed', unseen, { strict: true }, 4],
  ['completed', attested, { strict: true }, 0],
  ['completed', attested, { requireSafe: true }, 4],
  ['planned', unseen, {}, 0],
  ['failed', unseen, both, 1],
  ['running', unseen, both, 3],
  ['waiting', unseen, both, 3],
  ['cancelled', unseen, both, 5],
])('%s with %j under %j exits %d', (state, receipt, demands, code) => {
  expect(exitCode(state, receipt, demands)).toBe(code);
});
