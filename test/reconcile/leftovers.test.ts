import { marksFor } from '../../hubs/karmada/api/marks.js';
import { type PartialObject, referenceTo } from '../../kube/objects.js';
import { type Evidence, sortLeftovers } from '../../reconcile/member/leftovers.js';
import { MANAGED, marksOfWeb, objectOf } from './objects.js';

const web = (metadata: object = {}) => objectOf('apps/v1/Deployment', 'web', metadata);
const placed = (object: PartialObject, fields = {}) => ({
  inventory: [{ ...referenceTo(object, 'member1'), uid: undefined, ...fields }],
});
const marked = web(marksOfWeb());
const PROTECTED = { ...MANAGED, 'resourcetemplate.karmada.io/deletion-protected': 'Always' };
const annotations = { 'work.karmada.io/namespace': 'karmada-es-member1' };
const namespace = (labels: object) => objectOf('v1/Namespace', 'shop', { namespace: undefined, labels, annotations });
const shielded = web({ ...marksOfWeb(), labels: { ...marksOfWeb().labels, 'unmoor.io/protected': 'true' } });
const owner = { ownerReferences: [referenceTo(objectOf('example.com/v1/App', 'app'))] };
const byId = web({ labels: { 'work.karmada.io/permanent-id': 'w1' } });

test.each<[string, PartialObject, Partial<Evidence>, string]>([
  ['placed and marked', marked, placed(marked), 'doomed'],
  ['placed, and known by its UID', web(), placed(marked, { uid: 'web' }), 'doomed'],
  ['placed, and known by the id of its Work', byId, placed(marked, { placedBy: 'w1' }), 'doomed'],
  ["another Work's, in the same place", byId, placed(marked, { placedBy: 'w2' }), 'spared'],
  ["the member's own, in the same place", web(), placed(marked), 'spared'],
  ['recreated by hand in the same place', web(), placed(marked, { uid: 'earlier' }), 'spared'],
  ['marked for another cluster, in the same place', web(marksOfWeb('member2')), placed(marked), 'spared'],
  ['still looked after by the hub', marked, { ...placed(marked), stillPlaced: placed(marked).inventory }, ''],
  ['placed, and to be kept', marked, placed(marked, { keep: 'preserved' }), 'handedOver'],
  ["the member's own", web(), {}, ''],
  ['marked for another cluster', web(marksOfWeb('member2')), {}, ''],
  ['marked by its owner', web({ ...marksOfWeb(), ...owner }), {}, ''],
  ['a copy under another name', objectOf('apps/v1/Deployment', 'web-debug', marksOfWeb()), {}, 'spared'],
  ['a stray', marked, {}, 'doomed strays'],
  ['a stray, with --keep-workloads', marked, { keepWorkloads: true }, 'handedOver strays'],
  ['a protected stray', web({ ...marksOfWeb(), labels: PROTECTED }), {}, 'handedOver strays'],
  ['a stray that --keep matches', marked, { keep: 'karmada.io/managed' }, 'handedOver strays'],
  ['a stray that --keep does not match', marked, { keep: 'app=db' }, 'doomed strays'],
  ["placed, and has unmoor's mark", shielded, placed(shielded), 'handedOver'],
  ["a stray with unmoor's mark", shielded, {}, 'handedOver strays'],
  ['a synced namespace', namespace(MANAGED), placed(namespace({})), 'containers'],
  ['a protected namespace', namespace(PROTECTED), placed(namespace({})), 'handedOver'],
  ['a namespace that the member had first', namespace({}), placed(namespace({})), 'spared'],
])('an object that is %s', (_, object, evidence, expected) => {
  const leftovers = sortLeftovers(
    { objects: [object], kinds: new Set(), gaps: [] },
    {
      cluster: 'member1',
      marks: marksFor('member1'),
      inventory: [],
      stillPlaced: [],
      keepWorkloads: false,
      ...evidence,
    },
  );
  const lists = Object.entries(leftovers).flatMap(([name, items]) => [...items].map(() => name));
  expect(lists.join(' ')).toBe(expected);
});

test('a leftover stays if something that it owns is protected', () => {
  const child = objectOf('v1/PersistentVolumeClaim', 'data', {
    ownerReferences: [referenceTo(marked)],
    annotations: { 'unmoor.io/protected': 'true' },
  });
  const evidence = { cluster: 'member1', marks: marksFor('member1'), stillPlaced: [], keepWorkloads: false };
  const { doomed, handedOver } = sortLeftovers(
    { objects: [marked, child], kinds: new Set(), gaps: [] },
    { ...evidence, ...placed(marked) },
  );
  expect([doomed, handedOver]).toEqual([
    [],
    [{ object: marked, code: 'Protected', reason: expect.stringContaining('/data') }],
  ]);
});
