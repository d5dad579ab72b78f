import path from 'node:path';
import { order } from '../../sandbox/control.js';
import { CLUSTER } from '../../sandbox/stand-ins/karmada/kinds.js';
import { isTrue } from '../../sandbox/stand-ins/runtime/objects.js';
import { causes, drain, proofs, reported } from '../support/moves.js';
import { eventually, Scenario } from '../support/scenario.js';
import { podUidsOf } from '../support/singleton.js';

const s = new Scenario();

// A real hub cannot be made to keep its word.
(process.env.UNMOOR_TEST_HUB_KUBECONFIG ? test.skip : test).each([
  ['asked itself', undefined],
  ["known only by its agent's lease", { mode: 'Pull' as const, reportSecrets: false }],
])('a target that is %s, and dies after it reported ready, replaces nothing until it is back', async (_, joining) => {
  if (joining) await s.fleet.join(s.member2, joining);
  const web = s.app('web', { replicas: 3 });
  await s.propagateMovable(web);
  await reported(s, s.member1, web, ({ availableReplicas }) => availableReplicas === 3);
  const pods = await podUidsOf(s, s.member1, 'web');
  await s.fleet.setReadyDelay(s.member2, Infinity);

  const id = await drain(s);
  await eventually('the replacement', () => s.has(s.member2, web));
  await s.unmoor.pause(id);
  await s.blockedOn(id, 'Paused');
  await s.fleet.setReadyDelay(s.member2, undefined);
  await reported(s, s.member2, web, ({ availableReplicas }) => availableReplicas === 3);
  await order(path.dirname(s.hub.kubeconfig), 'freezeStatus', 'member2');
  await s.fleet.kill(s.member2);
  await s.unmoor.unpause(id);

  const { blockers, receipt } = await s.blockedOn(id, 'TargetUnconfirmed');
  expect([causes(blockers), receipt.moved]).toEqual([['web TargetUnconfirmed'], []]);
  expect(isTrue(await s.read(s.hub, CLUSTER, 'member2'), 'Ready')).toBe(true);
  expect(await podUidsOf(s, s.member1, 'web')).toEqual(pods);

  await s.fleet.revive(s.member2);
  const ended = await s.ended(id);
  expect([ended.state, proofs(ended.receipt.moved)]).toEqual(['completed', { web: 'ReadyReplicas' }]);
});
