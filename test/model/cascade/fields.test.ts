import fc from 'fast-check';
import { isApplied, namesIn, overwrittenBy, passes, undoing } from '../../../model/cascade/fields.js';
import { ruleSchema } from '../../../model/cascade/rules.js';

/** RFC 7386. */
function applied(object, patch) {
  if (typeof patch !== 'object') return patch ?? object;
  const result = typeof object === 'object' ? { ...object } : {};
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else result[key] = applied(result[key], value);
  }
  return result;
}

test('a link reads through lists, takes its default for an empty value, and never reads a prototype', () => {
  const pod = {
    metadata: { labels: { 'a.b/c': 'x' } },
    spec: { volumes: [{ claim: 'one' }, {}, { claim: 'two' }], store: '' },
  };
  const read = (link) => namesIn(pod, { kind: 'Any', ...link });
  expect(read({ field: 'spec.volumes.claim' })).toEqual(['one', 'two']);
  expect(read({ label: 'a.b/c' })).toEqual(['x']);
  expect([read({ field: 'spec.store' }), read({ field: 'spec.store', default: 'main' })]).toEqual([[], ['main']]);
  expect(read({ field: 'spec.constructor.name' })).toEqual([]);
});

test('a status that is older than the spec passes no check', () => {
  const at = (observedGeneration) => ({
    metadata: { generation: 2 },
    status: {
      observedGeneration,
      phase: 'Paused',
      conditions: [
        { type: 'Complete', status: 'True' },
        { type: 'Failed', status: 'False' },
      ],
    },
  });
  const paused = [{ field: 'status.phase', equals: ['Paused'] }];
  expect([1, 2, undefined].map((seen) => passes(at(seen), paused))).toEqual([false, true, true]);
  expect([['Complete'], ['Failed']].map((condition) => passes(at(2), [{ condition }]))).toEqual([true, false]);
});

test('undoing a patch gives the object back', () => {
  const { tree } = fc.letrec((tie) => ({
    tree: fc.dictionary(fc.constantFrom('a', 'b', 'c'), fc.oneof({ maxDepth: 2 }, fc.nat(2), tie('tree')), {
      minKeys: 1,
      noNullPrototype: true,
    }),
  }));
  fc.assert(
    fc.property(tree, tree, (object, patch) => {
      const patched = applied(object, patch);
      expect(isApplied(patched, patch)).toBe(true);
      expect(applied(patched, undoing(patched, patch, overwrittenBy(object, patch)))).toEqual(object);
    }),
    { seed: 4, numRuns: 500 },
  );
});

test('undoing a patch leaves what someone has changed since', () => {
  const patch = { life: { phase: 'Paused', by: 'us' } };
  const edited = { life: { phase: 'Paused', by: 'them', grace: 5 } };
  expect(applied(edited, undoing(edited, patch, overwrittenBy({}, patch)))).toEqual({ life: { by: 'them', grace: 5 } });
});

test("a rule's patch is short enough to be shown whole, and cannot copy a Secret's data into the history", () => {
  const accepts = (patch) => ruleSchema.safeParse({ kind: 'Secret', beforeDelete: { patch } }).success;
  const annotating = (key) => ({ metadata: { annotations: { [key]: null } } });
  expect(
    [
      annotating('note'),
      annotating('kubectl.kubernetes.io/last-applied-configuration'),
      { spec: { text: 'x'.repeat(1000) } },
    ].map(accepts),
  ).toEqual([true, false, false]);
});
