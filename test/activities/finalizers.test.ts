import { finalizesFirst } from '../../activities/cascade/finalizers.js';
import type { CascadePass } from '../../activities/cascade/pass.js';
import type { Cascade } from '../../activities/cascade/trace.js';
import { ruleSchema } from '../../model/cascade/rules.js';
import { Ledger } from '../../model/ledger.js';
import { TreeScan } from '../../reconcile/tree/scan.js';
import { objectOf } from '../reconcile/objects.js';

const AWAITS = { finalizerAwaitsChildren: true };
const NEEDS = { finalizerNeedsChildren: true };

test.each<[string, { finalizer?: string; rule?: object; excused?: object }, boolean]>([
  ['a finalizer that nothing is known of', {}, true],
  ["one of the control plane's", { finalizer: 'foregroundDeletion' }, false],
  ['one that a rule says waits for them', { rule: AWAITS }, false],
  ['one whose rule is for another kind', { rule: { ...AWAITS, kind: 'Gadget.example.com' } }, true],
  ['one whose rule selects other objects', { rule: { ...AWAITS, selector: { matchLabels: { a: 'b' } } } }, true],
  ['one that an approval has excused', { excused: {} }, false],
  ['one that a rule says needs them, though it is excused', { rule: NEEDS, excused: {} }, true],
])('whether children stay for %s', (_, { finalizer = 'example.com/cleanup', rule, excused }, stay) => {
  const ledger = new Ledger();
  const scan = new TreeScan(undefined, undefined, undefined, new Map());
  const metadata = { finalizers: [finalizer], deletionTimestamp: '2026-01-01T00:00:00Z' };
  const owner = scan.add(objectOf('example.com/v1/Widget', 'db', metadata));
  ledger.put('tree', { ...owner.object, excused });
  const rules = rule ? [ruleSchema.parse({ kind: 'Widget.example.com', ...rule })] : [];

  expect(finalizesFirst({ ledger } as CascadePass, { scan, rules } as Cascade, owner)).toBe(stay);
});
