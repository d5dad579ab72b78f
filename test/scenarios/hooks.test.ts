import { setTimeout as sleep } from 'node:timers/promises';
import { POD } from '../../kube/objects.js';
import * as make from '../../sandbox/manifests.js';
import { isDeleting, isTrue } from '../../sandbox/stand-ins/runtime/objects.js';
import { Store } from '../../sandbox/stand-ins/runtime/store.js';
import { startEndpoint } from '../support/endpoint.js';
import { configWithHooks } from '../support/hooks.js';
import { claim, loadBalancer } from '../support/infrastructure.js';
import { causes, sharesOf } from '../support/moves.js';
import { eventually, names, NEVER_MS, Scenario } from '../support/scenario.js';
import { podsOf } from '../support/singleton.js';

const s = new Scenario();
const DNS = { at: 'before-release', covers: ['ServesTraffic'] };
const request = (config: string, more: object = {}) => ({
  config,
  cluster: 'member1',
  approve: ['plan' as const],
  stuckAfterMs: NEVER_MS,
  ...more,
});
const resultsOf = ({ receipt }) =>
  receipt.hooks.map(({ name, undo, result }) => `${undo ? 'undo ' : ''}${name} ${result}`);

/** A proxy in front of the members, each of which answers 200 only while it has a ready Pod of web, and a client that polls it. */
async function startProxy() {
  const backends = await Promise.all(
    [s.member1, s.member2].map(async ({ name, api }) => {
      const pods = new Store<any>(api, POD, s.ns);
      await pods.filled;
      const serves = (pod) => pod.metadata.labels.app === 'web' && isTrue(pod, 'Ready') && !isDeleting(pod);
      const backend = await startEndpoint((_, response) =>
        response.writeHead(pods.all().some(serves) ? 200 : 503).end(name),
      );
      s.afterTest(() => (pods.stop(), backend.stop()));
      return backend.url;
    }),
  );
  const state = { to: 0, answers: new Set<string>(), polling: true };
  const proxy = await startEndpoint(async (_, response) => {
    const reply = await fetch(backends[state.to]);
    response.writeHead(reply.status).end(await reply.text());
  });
  const client = (async () => {
    for (; state.polling; await sleep(50)) {
      const reply = await fetch(proxy.url);
      state.answers.add(`${await reply.text()} ${reply.status}`);
    }
  })();
  s.afterTest(() => ((state.polling = false), client.finally(proxy.stop)));
  return state;
}

test('a hook moves the traffic once every replacement is ready, so a drain needs no person, and is repeated under its key after a crash', async () => {
  await s.hurry({ blockerAfterMs: 1000 });
  const [api, web, lb] = [s.app('api'), s.app('web'), loadBalancer(s.ns, 'lb', 'web')];
  await Promise.all([api, web].map((app) => s.propagateMovable(app)).concat(s.propagateMovable(lb)));
  const shortfalls = await s.capacity({ api: 2, web: 2 });
  const hooks = await configWithHooks(s, {
    dns: DNS,
    drained: {},
    elsewhere: { at: 'drained', selector: 't-env=other' },
  });
  const proxy = await startProxy();
  const ready = async (member) => (await s.pods(member)).filter((pod) => isTrue(pod, 'Ready')).length;
  const seen = {};
  hooks.handlers.dns = async () => ((seen['dns'] ??= [await ready(s.member1), await ready(s.member2)]), 202);
  hooks.handlers.drained = async () => void (seen['drained'] = await s.pods(s.member1));

  const { plan } = await s.unmoor.planDrain(request(hooks.config));
  expect([plan.hooks.map(({ name }) => name), plan.summary.needAnswer, hooks.calls]).toEqual([
    ['dns', 'drained'],
    0,
    [],
  ]);
  await s.fleet.setReadyDelay(s.member2, Infinity);
  const { id } = await s.unmoor.drain(request(hooks.config, { wave: 1 }));
  const { gate } = await s.when(id, 'it to wait', (it) => it.state === 'waiting');
  expect([gate, hooks.calls]).toEqual([null, []]);
  await s.fleet.setReadyDelay(s.member2, undefined);
  await hooks.called('dns', 2);
  await s.withoutWorker(async () => void (hooks.handlers.dns = () => void (proxy.to = 1)));

  const { state, receipt } = await s.ended(id);
  expect([state, seen, hooks.made()]).toEqual([
    'completed',
    { dns: [4, 4], drained: [] },
    ['dns member1', 'drained member1'],
  ]);
  expect(hooks.calls[0]).toMatchObject({
    at: 'before-release',
    hub: 'lab',
    teardown: id,
    objects: [{ name: 'lb' }],
    undo: false,
  });
  expect(receipt.approvals.slice(1).map(({ by, objects }) => [by, ...causes(objects)])).toEqual([
    ['the hook dns', 'lb ServesTraffic'],
  ]);
  await eventually('the client to reach member2', () => proxy.answers.has('member2 200'));
  expect([[...proxy.answers], await shortfalls()]).toEqual([['member1 200', 'member2 200'], []]);
});

test('a hook that fails is tried again or passed by a person, and a cancel undoes those that have run, the last first', async () => {
  const [db, web, lb] = [s.app('db', { replicas: 1 }), s.app('web'), loadBalancer(s.ns, 'lb', 'web')];
  await Promise.all([s.propagateMovable(db), s.propagate([web, lb])]);
  await s.capacity({ db: 1, web: 2 }).then((stop) => stop());
  const hooks = await configWithHooks(s, { dns: DNS, stopped: {}, drained: {} });
  const podsOfDb = async () => (await Promise.all([s.member1, s.member2].map((it) => podsOf(s, it, 'db')))).flat();
  hooks.handlers.dns = () => 500;
  hooks.handlers.stopped = ({ undo }) => (undo ? 200 : 409);
  hooks.handlers.drained = ({ undo }) => (undo ? 200 : 202);
  const showing = (expected: string) => s.when(id, expected, ({ gate }) => `${causes(gate?.objects)}` === expected);

  const { id } = await s.unmoor.drain(
    request(hooks.config, { stopFirst: 'app=db', approve: ['plan', 'outage:StopFirst'] }),
  );
  const { blockers } = await showing('dns HookFailed,lb ServesTraffic');
  expect(blockers).toMatchObject([{ message: 'the before-release hook dns answered 500: dns has spoken' }]);
  expect(await s.pods(s.member1)).toHaveLength(2);
  delete hooks.handlers.dns;
  await s.unmoor.resume(id, { approve: ['outage'] });

  await showing('db HookFailed');
  expect([await podsOfDb(), hooks.calls.at(-1).objects]).toMatchObject([[], [{ name: 'db', cluster: 'member1' }]]);
  await s.unmoor.approve(id, { by: 'ann' });
  await hooks.called('drained');
  expect(await podsOfDb()).toHaveLength(1);
  await s.unmoor.cancel(id);

  const cancelled = await s.ended(id);
  expect(resultsOf(cancelled)).toEqual([
    'dns done',
    'stopped passed',
    'drained interrupted',
    'undo drained done',
    'undo stopped done',
    'undo dns done',
  ]);
  expect([hooks.calls.at(-1), await s.marksOfUnmoor()]).toMatchObject([{ name: 'dns', undo: true, objects: [] }, []]);
});

test('a hook does not answer for an address whose backend is stopped first, and its undo gets the addresses that still serve', async () => {
  const [db, web] = [s.app('db', { replicas: 1 }), s.app('web')];
  const addresses = ['db', 'web'].map((name) => loadBalancer(s.ns, `${name}-lb`, name));
  await Promise.all([s.propagateMovable(db), s.propagate([web, ...addresses])]);
  await s.capacity({ db: 1, web: 2 }).then((stop) => stop());
  const hooks = await configWithHooks(s, { dns: DNS });
  hooks.handlers.dns = ({ undo }) => (undo ? 200 : 202);

  const { id } = await s.unmoor.drain(
    request(hooks.config, { stopFirst: 'app=db', approve: ['plan', 'outage:StopFirst'] }),
  );
  expect([causes((await s.atGate(id, 'outage')).gate.objects), hooks.calls]).toEqual([['db-lb ServesTraffic'], []]);
  await s.unmoor.approve(id);
  await hooks.called('dns');
  await s.unmoor.cancel(id);

  await s.ended(id);
  expect(names(hooks.calls.find(({ undo }) => undo).objects)).toEqual(['Service/db-lb', 'Service/web-lb']);
});

test('a cluster is not destroyed if that is unsafe, and nothing begins in a freeze unless a person overrides it', async () => {
  const freezes = [{ from: '2020-01-01', to: '2999-12-30', zone: 'UTC' }];
  const { config, calls } = await configWithHooks(s, { 'after-unjoin': {} }, { proceed: { freezes } });
  const [web, settings] = [s.app('web'), make.configMap(s.ns, 'settings')];
  await Promise.all([s.propagate([web]), s.create(settings), s.member1.api.create(make.namespace(`${s.ns}-own`))]);
  await s.member1.api.create(claim(`${s.ns}-own`, 'data'));
  const expectFrozen = async (id: string) =>
    expect((await s.blockedOn(id, 'Frozen')).blockers[0].message).toContain('it goes on at Tue 2999-12-31 00:00 UTC');

  const { id } = await s.unmoor.unjoin(request(config));
  await expectFrozen(id);
  expect([await s.marksOfUnmoor(), await sharesOf(s, web)]).toEqual([[], { member1: 1, member2: 1 }]);
  await expect(s.unmoor.override(id, { reason: ' ' })).rejects.toMatchObject({ code: 'BadUsage' });
  await s.unmoor.override(id, { by: 'ann', reason: 'it is on fire' });
  const unsafe = await s.ended(id);
  expect([unsafe.override.by, names(unsafe.receipt.held), resultsOf(unsafe), calls]).toEqual([
    'ann',
    ['PersistentVolumeClaim/data'],
    ['after-unjoin skipped'],
    [],
  ]);

  // An override is for its own teardown only.
  const second = await s.unmoor.unjoin(request(config, { cluster: 'member2', approve: ['plan', 'outage'] }));
  const deletion = await s.unmoor.delete({
    kubeconfig: s.hub.kubeconfig,
    object: 'cm/settings',
    namespace: s.ns,
    approve: ['plan'],
  });
  for (const it of [second, deletion]) await expectFrozen(it.id);
  await s.unmoor.cancel(deletion.id);
  expect([(await s.ended(deletion.id)).state, await s.has(s.hub, settings)]).toEqual(['cancelled', true]);
});
