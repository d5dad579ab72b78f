import { podsRequired } from '../../model/budget.js';
import { teardownId } from '../../model/digest.js';
import { answerSchema, unjoinOptionsSchema } from '../../model/request.js';
import { Occupancy, roleOf } from '../../model/roles.js';
import { type Selector, selects } from '../../model/selector.js';
import { TIMINGS } from '../../model/timings.js';
import { freeSlots, restBetweenPasses, waveSize } from '../../model/waves.js';

test.each([
  ['7', 3, 7],
  ['10%', 101, 11],
  ['7%', 100, 7],
  ['1%', 0, 1],
  ['100%', 42, 42],
])('a wave of %s of %d is %d', (wave, total, size) => expect(waveSize(wave, total)).toBe(size));

test.each([
  [2, [], 2],
  [2, [0, TIMINGS.stuckMs - 1], 0],
  [2, [0, 0, 0], 0],
  [1, [TIMINGS.stuckMs], 1],
  [1, [TIMINGS.stuckMs, 0], 0],
  [2, Array(4).fill(TIMINGS.stuckMs), 0],
])('a wave of %d with moves aged %j has room for %d', (size, ages, free) => expect(freeSlots(size, ages)).toBe(free));

test.each([
  [{ minAvailable: 2 }, 5, 2],
  [{ minAvailable: 9 }, 5, 9],
  [{ minAvailable: '50%' }, 7, 4],
  [{ maxUnavailable: '50%' }, 7, 3],
  [{ maxUnavailable: '1%' }, 1, 0],
  [{ maxUnavailable: 0 }, 3, 3],
  [{ maxUnavailable: 9 }, 3, 0],
  [{}, 3, 0],
])('the budget %j of %d Pods requires %d', (budget, pods, least) => expect(podsRequired(budget, pods)).toBe(least));

const where = (key: string, operator: string, ...values: string[]) => ({
  matchExpressions: [{ key, operator, values }],
});
test.each<[Selector, boolean]>([
  [{}, true],
  [{ matchLabels: { env: 'prod', blank: '' } }, true],
  [{ matchLabels: { env: 'prod', unset: '' } }, false],
  [where('env', 'In', 'dev', 'prod'), true],
  [where('unset', 'In', ''), false],
  [where('env', 'NotIn', 'prod'), false],
  [where('unset', 'NotIn', 'prod'), true],
  [where('blank', 'Exists'), true],
  [where('constructor', 'Exists'), false],
  [where('blank', 'DoesNotExist'), false],
  [where('env', 'Unknown', 'prod'), false],
  [{ matchLabels: { env: 'dev' }, ...where('env', 'Exists') }, false],
])('%j selects: %s', (selector, expected) => expect(selects(selector, { env: 'prod', blank: '' })).toBe(expected));

test.each([
  ['batch/v1', 'CronJob', false, 'workload'],
  ['example.com/v1', 'Rollout', true, 'workload'],
  ['example.com/v1', 'Deployment', false, 'custom'],
  ['example.com/v1', 'Namespace', false, 'custom'],
  ['cluster.x-k8s.io/v1', 'Machine', false, 'custom'],
  ['networking.k8s.io/v1', 'Ingress', false, 'support'],
  ['v1', 'Secret', false, 'support'],
  ['v1', 'Namespace', false, 'container'],
  ['apiextensions.k8s.io/v1', 'CustomResourceDefinition', false, 'container'],
])('%s %s, with replicas %s, is a %s', (apiVersion, kind, hasReplicas, role) => {
  expect(roleOf({ apiVersion, kind }, hasReplicas)).toBe(role);
});

test.each([
  ['workload', 'shop', false],
  ['support', 'shop', true],
  ['support', 'blog', false],
  ['container', 'blog', true],
  ['support', 'empty', false],
  ['support', undefined, true],
] as const)('with a workload in shop and support in blog, a %s of %s must stay: %s', (role, namespace, stays) => {
  const occupancy = new Occupancy();
  occupancy.add('workload', 'shop');
  for (const name of ['shop', 'blog']) occupancy.add('support', name);
  expect(occupancy.needs(role, namespace)).toBe(stays);
});

test('a teardown id is URL-safe, and differs by hub and by UID', () => {
  const id = (hub: string, uid: string, name = 'member1') => teardownId('unjoin', hub, { name, uid });
  expect(id('a', 'b')).toMatch(/^unjoin-member1-[0-9a-f]{8}$/);
  expect(new Set([id('a', 'b'), id('a', 'b'), id('a', 'c'), id('c', 'b'), id('b', 'a')]).size).toBe(4);
  expect(id('a', 'b', 'a:b/c ü')).toMatch(/^[\w.-]+$/);
});

describe('requests', () => {
  const accepts = (options: object) => unjoinOptionsSchema.safeParse(options).success;

  test.each(['1', '250', '1%', '100%'])('accept the wave %j', (wave) => expect(accepts({ wave })).toBe(true));
  test.each(['', '0', '0%', '101%', '-1', '1.5', '1e3', '5\n'])('refuse the wave %j', (wave) => {
    expect(accepts({ wave })).toBe(false);
  });

  const acceptsUrl = (url: string) => expect(accepts({ metricsUrls: [url] })).toBe(true);
  const refusesUrl = (url: string) => {
    const { error } = unjoinOptionsSchema.safeParse({ metricsUrls: [url] });
    expect(error?.message).toMatch(/http or https|credentials/);
    expect(error?.message).not.toContain('hunter2');
  };
  test.each(['http://hub:8080/metrics', 'https://[::1]/metrics/job/a@b?format=text'])('accept %s', acceptsUrl);
  test.each(['http://hub/federate?match[]={job="keycloak"}'])('accept %s', acceptsUrl);
  test.each([
    'hub:8080/metrics',
    'ftp://hub/metrics',
    'http://me:hunter2@hub/metrics',
    'http://hunter2@hub',
    'http://hub/metrics?a=1&access_token=hunter2',
    'http://hub/metrics?API_KEY=hunter2',
  ])('refuse %s', refusesUrl);
  test.each(['http:///me:hunter2@hub/metrics', 'http://hub/metrics?match=a?&token=hunter2'])('refuse %s', refusesUrl);

  test.each([
    [{}, true],
    [{ reason: null }, true],
    [{ by: ' ' }, false],
    [{ gate: 'all' }, false],
    [{ digest: undefined }, false],
  ])('an answer with %j is valid: %s', (fields, valid) => {
    expect(answerSchema.safeParse({ gate: 'plan', digest: 'd', by: 'ann', ...fields }).success).toBe(valid);
  });
});

test.each([
  ['nothing is in flight', 1000, [], 0],
  ['the moves have just begun', 1000, [0, 500, 60_000], 50],
  ['the moves are slow', 1000, [1000, 20_000, 40_000], 2000],
  ['few copies remain', 10, [20_000], 60],
  ['the moves are stuck', 10_000, [3_600_000], 3000],
  ["the hub's clock is ahead", 1000, [-5000], 0],
])('the rest between passes when %s', (_, remaining, ages, expected) => {
  expect(restBetweenPasses(remaining, ages, 0)).toBe(expected);
});

test('one stuck move does not slow the quick ones that begin beside it', () => {
  expect(restBetweenPasses(900, [45_000], 1)).toBe(0);
});
