import { NAME_LISTS } from '../../hubs/karmada/api/policies.js';
import { changesIn, essenceOf, handoverOf, narrow, wide, widening, withSites } from '../../model/succession/sites.js';

const HANDOVER = { old: 'old', successor: 'new', aliases: { name: 'new' }, labels: {} };
const within = (key: string, ...values: string[]) => ({ key, operator: 'In', values });
const outside = (key: string, ...values: string[]) => ({ key, operator: 'NotIn', values });
const ownExclusion = { matchExpressions: [outside('name', 'old', 'unmoor-nowhere-1a2b')] };

test.each([
  ['names', ['a', 'old', 'b'], ['a', 'old', 'new', 'b'], ['a', 'new', 'b']],
  ['both names', ['new', 'old'], ['new', 'old'], ['new']],
  ['a longer name', ['older'], ['older'], ['older']],
  ['objects', [{ name: 'old' }], [{ name: 'old' }, { name: 'new' }], [{ name: 'new' }]],
  [
    'a label that is its name',
    { matchLabels: { name: 'old', env: 'prod' } },
    { matchLabels: { env: 'prod' }, matchExpressions: [within('name', 'old', 'new')] },
    { matchLabels: { name: 'new', env: 'prod' } },
  ],
  [
    'an exclusion by that label',
    { matchExpressions: [outside('name', 'old')] },
    { matchExpressions: [outside('name', 'old', 'new')] },
    { matchExpressions: [outside('name', 'new')] },
  ],
  ['another label of that value', ...Array(3).fill({ matchLabels: { generation: 'old' } })],
  ["a drain's own exclusion", ownExclusion, ownExclusion, ownExclusion],
])('the wide and the narrow form of %s', (_, first, widened, narrowed) => {
  expect([wide(first, HANDOVER), wide(widened, HANDOVER), narrow(first, HANDOVER)]).toEqual([
    widened,
    widened,
    narrowed,
  ]);
  for (const form of [widened, narrowed]) expect(essenceOf(form, HANDOVER)).toEqual(essenceOf(first, HANDOVER));
});

test('what selects workloads or is written into them is left alone, and a quota is never assigned twice', () => {
  const byName = { labelSelector: { matchLabels: { name: 'old' } } };
  const spec = (name: string) => ({
    resourceSelectors: [byName],
    overrideRules: [
      { targetCluster: { exclude: [name] }, overriders: { plaintext: [{ value: { clusterNames: ['old'] } }] } },
    ],
    staticAssignments: [{ clusterName: name, hard: { cpu: '2' } }],
  });
  const policy = { spec: spec('old') };

  expect(widening(policy, NAME_LISTS, HANDOVER)).toEqual([
    { path: '/spec/overrideRules/0/targetCluster/exclude', value: ['old', 'new'] },
  ]);
  const narrowing = changesIn(policy, NAME_LISTS, ({ value }) => narrow(value, HANDOVER));
  expect([withSites(policy, narrowing).spec, policy.spec]).toEqual([spec('new'), spec('old')]);
});

test.each([
  ['a label that picks the old one', { matchLabels: { env: 'prod' } }, { env: 'prod' }],
  ['one that only has to exist', { matchExpressions: [{ key: 'gpu', operator: 'Exists' }] }, { gpu: 'a100' }],
  ['its own name, under a label that holds names', { matchLabels: { name: 'old' } }, { name: 'new' }],
  ['its own name, to be excluded by it', { matchExpressions: [outside('name', 'old')] }, { name: 'new' }],
  ['a label that other clusters share, though it reads as the name', { matchLabels: { tier: 'old' } }, { tier: 'old' }],
  ['nothing where a label of its own rules it out', { matchLabels: { env: 'prod', region: 'east' } }, {}],
  ['no label that keeps workloads away', { matchExpressions: [outside('retiring', 'true')] }, {}],
  ['nothing for a selector of other clusters', { matchLabels: { env: 'dev' } }, {}],
])('the successor gets %s', (_, selector, expected) => {
  const labels = { name: 'old', tier: 'old', env: 'prod', region: 'east', gpu: 'a100', retiring: 'true' };
  const [successor, other] = [
    { name: 'new', labels: { region: 'west' } },
    { name: 'other', labels: { tier: 'old' } },
  ];

  expect(handoverOf({ name: 'old', labels }, successor, [other], [selector]).labels).toEqual(expected);
});
