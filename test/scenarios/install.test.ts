import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { CLUSTER_ROLE, SECRET } from '../../kube/objects.js';
import { runWarmCli } from '../support/cli.js';
import { openShell, recipesIn, TOO_MUCH } from '../support/recipes.js';
import { names, Scenario } from '../support/scenario.js';
import { scratchFolders } from '../worker/support.js';

const s = new Scenario();
const newFolder = scratchFolders();

test("Karmada's documented install gives an account that drains and unjoins, and can do little else", async () => {
  const folder = newFolder();
  const [kubeconfig, host] = [path.join(folder, 'hub.kubeconfig'), s.member2];
  copyFileSync(s.hub.kubeconfig, path.join(folder, 'karmada.config'));
  writeFileSync(kubeconfig, 'left from an earlier try', { mode: 0o644 });
  const shell = await openShell(folder, host.kubeconfig);
  s.afterTest(() =>
    shell.run(`helm --kubeconfig karmada.config -n unmoor uninstall unmoor --ignore-not-found
      kubectl delete namespace unmoor --ignore-not-found --wait=false`),
  );
  const secret = async (name: string) => (await host.api.get({ ...SECRET, namespace: 'unmoor', name })).data as any;
  const [account, renew, install] = recipesIn('operate/deploy.md', 'On Karmada');

  await shell.run([account, renew, install, renew].join('\n'));

  shell.expectLeastPrivilege('hub.kubeconfig');
  expect(await secret('unmoor-credentials')).toEqual({
    'admin.token': expect.stringMatching(/.{80}/),
    'hub.kubeconfig': readFileSync(kubeconfig, 'base64'),
  });
  const questions = TOO_MUCH.map((what) => `kubectl --kubeconfig hub.kubeconfig auth can-i ${what} || true`);
  expect((await shell.run(questions.join('\n'))).split('\n')).toEqual(TOO_MUCH.map(() => 'no'));

  const { key } = await secret('unmoor-key');
  expect(atob(key)).toMatch(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ \w{48}$/);
  await shell.run(`helm -n unmoor upgrade unmoor deploy/chart --reuse-values --set image.tag=next
    helm -n unmoor uninstall unmoor --wait\n${install}`);
  expect(await secret('unmoor-key')).toEqual({ key });

  await s.fleet.join(s.member1, { mode: 'Pull' });
  const agentRole = { ...CLUSTER_ROLE, metadata: { name: 'system:karmada:member1:agent' } };
  if (!(await s.has(s.hub, agentRole))) await s.create(agentRole);
  s.afterTest(() => s.remove(s.hub, agentRole));
  await s.propagate([s.app('web')]);
  const shortfalls = await s.capacity({ web: 2 });
  const { json: diagnosis } = await runWarmCli(['doctor', '-o', 'json', '--kubeconfig', kubeconfig], {
    UNMOOR_STATE_DIR: s.stateDir,
  });
  const drained = await s.ended((await s.unmoor.drain({ cluster: 'member1', kubeconfig, approve: ['plan'] })).id);
  const { state, plan, receipt } = await s.ended(await s.unjoin({ kubeconfig }));

  expect(
    diagnosis.checks.filter(({ status }) => status !== 'ok').map(({ message }) => message.split(': ').at(-1)),
  ).toEqual([
    'rbac.readAll=true',
    'rbac.sweep=true',
    'rbac.delete, with the kinds to delete',
    'rbac.guardPolicy=true',
    'rbac.karmada.pullMembers={member1}',
  ]);
  expect([drained.state, names(drained.receipt.moved)]).toEqual(['completed', ['Deployment/web']]);
  expect([state, await s.cluster(), await shortfalls()]).toEqual(['completed', undefined, []]);
  const because = (name: string, text: string) =>
    expect.objectContaining({ name, reason: expect.stringContaining(text) });
  expect(plan.delete).toContainEqual(because('karmada-es-member1', 'rbac.readAll'));
  expect(receipt.kept).toContainEqual(because(agentRole.metadata.name, 'rbac.karmada.pullMembers'));
});
