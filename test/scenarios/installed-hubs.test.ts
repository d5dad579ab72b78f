import { readFile, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { parse } from 'yaml';
import { openFleetOfOld } from '../support/fleet-of-old.js';
import { drain, proofs } from '../support/moves.js';
import { finishJob } from '../support/obstacles.js';
import { eventually, Scenario } from '../support/scenario.js';

const s = new Scenario({ open: openFleetOfOld });
const tooOld = (field: string) => ({ code: 'HubTooOld', message: expect.stringContaining(field) });

test('a hub that prunes a field is refused what rests on that field, and drains the rest', async () => {
  const [web, job] = [s.app('web'), s.job('once')];
  await s.propagate([web]);
  const shortfalls = await s.capacity({ web: 2 });

  // An unjoin has to keep the member's namespaces.
  await expect(s.unjoin()).rejects.toMatchObject(tooOld('preserveResourcesOnDeletion'));
  await expect(drain(s, { stopFirst: 'app=web' })).rejects.toMatchObject(tooOld('suspension.scheduling'));
  await s.propagateMovable(job);
  await finishJob(s, 'once');
  await expect(drain(s)).rejects.toMatchObject(tooOld('suspension.scheduling'));
  expect([await s.unmoor.list(), await s.marksOfUnmoor()]).toEqual([[], []]);

  await s.remove(s.hub, job);
  await eventually('the Job to go', async () => !(await s.binding(job)) && !(await s.work(job)));
  const { state, receipt } = await s.ended(await drain(s));
  expect([state, proofs(receipt.moved), await shortfalls()]).toEqual(['completed', { web: 'ReadyReplicas' }, []]);
});

test("an unjoin is refused a member kubeconfig that goes through the hub's cluster proxy", async () => {
  const config = parse(await readFile(s.hub.kubeconfig, 'utf8'));
  config.clusters[0].cluster.server += '/apis/cluster.karmada.io/v1alpha1/clusters/member1/proxy';
  const file = path.join(s.stateDir, 'proxy.kubeconfig');
  await writeFile(file, JSON.stringify(config));

  const { code, json } = await s.cli('unjoin', 'member1', '--yes', '--member-kubeconfig', file);

  expect([code, json.error.code, await s.marksOfUnmoor()]).toEqual([2, 'MemberViaProxy', []]);
});
