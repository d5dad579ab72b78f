import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { watchCapacity } from '../../sandbox/capacity.js';
import { startSandbox } from '../../sandbox/index.js';
import * as make from '../../sandbox/manifests.js';
import { BINDING } from '../../sandbox/stand-ins/karmada/kinds.js';
import { startCli } from '../support/cli.js';
import { CONFIG_MAP, eventually } from '../support/scenario.js';

// The shared fleet has two members, and this takes a third to move to.
test('two living members leave together: no share grows on either, and each keeps its dependency meanwhile', async () => {
  const sandbox = await startSandbox({ members: 3, readyDelaySeconds: 0.3 });
  const stateDir = await mkdtemp(path.join(tmpdir(), 'unmoor-test-'));
  const { hub, members } = sandbox;
  let run;
  try {
    const web = make.deployment('shop', 'web', { replicas: 3, configMap: 'settings' });
    const policy = make.propagationPolicy('shop', 'web', [web], { propagateDeps: true });
    for (const object of [make.namespace('shop'), make.configMap('shop', 'settings'), web, policy])
      await hub.api.create(object);
    const capacity = await watchCapacity(
      members.map(({ api }) => api),
      'shop',
      { web: 3 },
    );
    const inEach = (object) =>
      Promise.all(members.map(({ api }): Promise<any> => api.get({ ...object, namespace: 'shop' })));
    const settings = () => inEach({ ...CONFIG_MAP, name: 'settings' });
    await eventually('the dependency everywhere', async () => (await settings()).every(Boolean));
    await sandbox.setReadyDelay('member3', Infinity);

    // One at a time, so that the first has to look after the second's copies.
    const flags = ['--yes', '--concurrency', '1', '--require-approval', 'final', '--kubeconfig', hub.kubeconfig];
    run = startCli(['unjoin', 'member1', 'member2', ...flags, '-o', 'json'], { UNMOOR_STATE_DIR: stateDir });
    await eventually('the dependency to follow the schedule', async () => {
      const { spec }: any = await hub.api.get({ ...BINDING, namespace: 'shop', name: 'settings-configmap' });
      return spec.requiredBy[0].clusters.length === 1;
    });
    const copies = async () => (await inEach({ ...web, name: 'web' })).map((copy) => copy?.spec.replicas);
    await eventually('the replacement', async () => (await copies())[2] === 3);

    expect(await copies()).toEqual([1, 1, 3]);
    expect((await settings()).every(Boolean)).toBe(true);
    await sandbox.setReadyDelay('member3', undefined);
    const { code, json } = await run.ended;
    expect([code, json.gate.name, json.gate.objects.length]).toEqual([3, 'final', 2]);
    expect([await copies(), await capacity.stop()]).toEqual([[undefined, undefined, 3], []]);
  } finally {
    run?.child.kill();
    await run?.ended;
    await sandbox.stop();
    await rm(stateDir, { recursive: true, force: true });
  }
});
