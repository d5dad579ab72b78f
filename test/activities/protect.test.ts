import { protecting } from '../../activities/protect.js';
import type { TeardownKind } from '../../model/kinds.js';
import { Ledger } from '../../model/ledger.js';
import { objectionToAdvance } from '../../model/protection.js';
import { GATES, requestSchema } from '../../model/request.js';
import { newSummary } from '../../model/transitions.js';
import { Pass } from '../../reconcile/pass.js';

const target = { apiVersion: 'cluster.karmada.io/v1alpha1', kind: 'Cluster', name: 'edge', uid: 'edge' };

/** The first pass of a teardown, whose step would be done. */
async function firstPass(kind: TeardownKind, selectors: string[], more: object = {}) {
  const request = requestSchema.parse({ by: 'ann', reason: 'CHG-1', hub: { id: 'h', name: 'hub' }, target, ...more });
  const pass = new Pass(newSummary('id', kind, request, '2026-01-01T00:00:00Z'), new Ledger(), true);
  const found = selectors.map((selector) => ({ object: target, selector, named: true }));
  const done = await protecting(
    async () => found,
    async () => true,
  )(pass);
  return { done, summary: { ...pass.summary, facts: pass.facts } };
}

test.each<[TeardownKind, string[], string[]]>([
  ['unjoin', [], []],
  ['unjoin', ['env=prod'], ['plan', 'outage', 'abandon', 'final']],
  ['drain', [], []],
  ['drain', ['env=prod'], ['outage', 'abandon', 'final']],
])('the %s of a cluster that is protected by %j takes no answer in advance at %j', async (kind, selectors, gates) => {
  const { done, summary } = await firstPass(kind, selectors);
  expect(GATES.filter((gate) => objectionToAdvance(summary, [gate])).sort()).toEqual(gates.toSorted());
  // The step waits until the workflow has withdrawn the answers that it holds.
  expect(done).toBe(gates.length === 0);
});

test.each([
  ['gives no reason', { reason: ' ' }, 'Protected'],
  ['came upon it by a selector', { bySelector: true }, 'PassedOver'],
])('an unjoin that %s is called off', async (_, more, code) => {
  await expect(firstPass('unjoin', ['env=prod'], more)).rejects.toMatchObject({ code });
});
