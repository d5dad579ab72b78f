import * as make from '../../sandbox/manifests.js';
import { BINDING } from '../../sandbox/stand-ins/karmada/kinds.js';
import { ownedBy } from '../support/cascade.js';
import { loadBalancer } from '../support/infrastructure.js';
import { sharesOf } from '../support/moves.js';
import { strand } from '../support/obstacles.js';
import { CONFIG_MAP, eventually, names, type Scenario } from '../support/scenario.js';
import type { Case } from './rig.js';

const CORDON = /clusters\/member1 .*spec\.taints\[1/;
const EVICT_WEB = /web-deployment .*gracefulEvictionTasks\[1\]/;
const RELEASE_WEB = /web-deployment .*gracefulEvictionTasks(\[0\]|=null)/;
const HOLD_SETTINGS = /settings-configmap .*gracefulEvictionTasks\[1\]/;
const RELEASE_SETTINGS = /settings-configmap .*gracefulEvictionTasks(\[0\]|=null)/;
const HOLD_CLUSTER = /clusters\/member1 metadata.finalizers\[1/;
const DELETE_CLUSTER = /DELETE clusters\/member1/;
const RELEASE_CLUSTER = /clusters\/member1 metadata.finalizers\[0/;
const MAKE_BEFORE_BREAK = [CORDON, HOLD_SETTINGS, EVICT_WEB, RELEASE_WEB, RELEASE_SETTINGS];

/** One replica in each member, with a ConfigMap that follows it. */
async function placeWeb(s: Scenario) {
  const settings = make.configMap(s.ns, 'settings');
  await s.create(settings);
  await s.propagate([s.app('web', { configMap: 'settings' })], { propagateDeps: true });
  await eventually('the hub to see all of it healthy', async () => {
    const bindings = await s.bindings();
    const reports = bindings.flatMap(({ status }) => status.aggregatedStatus);
    return reports.filter(({ health }) => health === 'Healthy').length === 4;
  });
}

async function placeWatchedWeb(s: Scenario) {
  await placeWeb(s);
  return s.capacity({ web: 2 });
}

export const live: Case<Scenario> = {
  name: 'karmada unjoin live',
  arrange: placeWatchedWeb,
  act: async (rig) => [await rig.ended(rig.s.unmoor.unjoin({ ...rig.request, cluster: 'member1' }))],
  expect([{ state, receipt }]) {
    expect([state, receipt.verification]).toEqual(['completed', 'verified']);
    expect(names(receipt.moved)).toContain('Deployment/web');
  },
  orders: [
    [
      ...MAKE_BEFORE_BREAK,
      HOLD_CLUSTER,
      DELETE_CLUSTER,
      /^member1 PATCH/,
      /DELETE clusterrolebindings/,
      RELEASE_CLUSTER,
    ],
  ],
};

export const dead: Case<Scenario> = {
  name: 'karmada unjoin dead',
  async arrange(s) {
    await placeWeb(s);
    await s.fleet.kill(s.member1);
    await eventually('the hub to notice', async () =>
      (await s.cluster()).status.conditions.some(({ type, status }) => type === 'Ready' && status !== 'True'),
    );
  },
  async act(rig) {
    const input = { ...rig.request, cluster: 'member1', deadAfterMs: 0 };
    return [await rig.ended(rig.s.unmoor.unjoin({ ...input, approve: ['plan', 'abandon'] }))];
  },
  expect([{ state, receipt }]) {
    expect([state, receipt.verification]).toEqual(['completed', 'unverified']);
    expect(names(receipt.abandoned)).toContain('Deployment/web');
  },
  orders: [[CORDON, EVICT_WEB, HOLD_CLUSTER, DELETE_CLUSTER, RELEASE_CLUSTER]],
};

export const drain: Case<Scenario> = {
  name: 'karmada drain',
  async arrange(s) {
    const shortfalls = await placeWatchedWeb(s);
    // Slow enough that letting go too early shows as a shortfall.
    await s.fleet.setReadyDelay(s.member2, 4);
    return shortfalls;
  },
  act: async (rig) => [await rig.ended(rig.s.unmoor.drain({ ...rig.request, cluster: 'member1' }))],
  expect: live.expect,
  orders: [MAKE_BEFORE_BREAK],
};

export const uncordon: Case<Scenario> = {
  name: 'karmada uncordon',
  async arrange(s) {
    await s.propagate([s.app('web')]);
    const shortfalls = await s.capacity({ web: 2 });
    await s.ended((await s.unmoor.drain({ kubeconfig: s.kubeconfig, cluster: 'member1', approve: ['plan'] })).id);
    return shortfalls;
  },
  act: async (rig) => [await rig.ended(rig.s.unmoor.uncordon({ ...rig.request, cluster: 'member1', restore: true }))],
  expect: ([{ state, receipt }]) => expect([state, names(receipt.moved)]).toEqual(['completed', ['Deployment/web']]),
  orders: [],
};

export const cancel: Case<Scenario> = {
  name: 'karmada cancel',
  async arrange(s) {
    const shortfalls = await placeWatchedWeb(s);
    await s.fleet.setReadyDelay(s.member2, Infinity);
    return shortfalls;
  },
  async act(rig) {
    const { s } = rig;
    const { id } = await s.unmoor.unjoin({ ...rig.request, cluster: 'member1' });
    await rig.until('a replacement that never gets ready', async () => (await s.pods(s.member2)).length === 2);
    return [await rig.ended(s.unmoor.cancel(id))];
  },
  expect: ([{ state, receipt }]) => expect([state, receipt.moved]).toEqual(['cancelled', []]),
  orders: [MAKE_BEFORE_BREAK],
};

export const cascade: Case<Scenario> = {
  name: 'karmada delete',
  watchless: true,
  async arrange(s) {
    const web = s.app('web', { replicas: 1 });
    await s.propagate([web], { placement: make.duplicated('member1') });
    await s.capacity({ web: 1 });
    let owner = await s.read(s.hub, web);
    for (const name of ['child', 'grandchild']) {
      const map = make.configMap(s.ns, name);
      owner = await s.hub.api.create({ ...map, metadata: { ...map.metadata, ...ownedBy(owner) } });
    }
  },
  async act(rig) {
    return [await rig.ended(rig.s.unmoor.delete({ ...rig.request, object: 'deploy/web', namespace: rig.s.ns }))];
  },
  expect([{ state, receipt }]) {
    expect([state, receipt.verification]).toEqual(['completed', 'verified']);
    expect(names(receipt.deleted)).toEqual(expect.arrayContaining(['ConfigMap/grandchild', 'Deployment/web']));
  },
  orders: [[/deployments\/web .*finalizers\[1/, /DELETE/, /deployments\/web .*finalizers\[0/]],
};

export const sweep: Case<Scenario> = {
  name: 'karmada sweep',
  watchless: true,
  async arrange(s) {
    const [lost, stray] = ['lost', 'stray'].map((name) => make.configMap(s.ns, name));
    await s.propagate([lost, stray], { placement: make.duplicated('member1') });
    await Promise.all([strand(s, lost, { keepWork: true }), strand(s, stray, { keepWork: false })]);
    await s.create(make.configMap(s.ns, 'unplaced'), {
      ...BINDING,
      metadata: { namespace: s.ns, name: 'unplaced-configmap' },
      spec: { resource: { ...CONFIG_MAP, namespace: s.ns, name: 'unplaced' }, clusters: [{ name: 'departed' }] },
    });
  },
  act: async (rig) => [await rig.ended(rig.s.unmoor.sweep({ ...rig.request, minAgeMs: 0 }))],
  expect([{ state, receipt }]) {
    expect([state, names(receipt.repaired)]).toEqual(['completed', ['ResourceBinding/unplaced-configmap']]);
    expect(names(receipt.deleted)).toEqual(expect.arrayContaining(['ConfigMap/lost', 'ConfigMap/stray']));
  },
  orders: [],
};

/** The address holds every old copy back until it is approved, so `stays` is left in mid-move. */
export const leave: Case<Scenario> = {
  name: 'karmada leave',
  async arrange(s) {
    await s.propagate([s.app('web'), s.app('stays'), loadBalancer(s.ns, 'lb', 'web')]);
    await s.propagate([s.app('pinned')], { placement: make.divided('member1') });
    return s.capacity({ web: 2, stays: 2, pinned: 2 });
  },
  async act(rig) {
    const { s } = rig;
    const { id } = await s.unmoor.drain({ ...rig.request, cluster: 'member1' });
    const share = async (member: string) => (await sharesOf(s, s.app('stays')))[member];
    await rig.until(
      'the gate',
      async () => (await share('member2')) === 2 && (await s.unmoor.status(id)).gate?.objects.length === 2,
    );
    await s.unmoor.leave(id, { object: 'deployment/stays', kubeconfig: s.kubeconfig });
    await rig.until('it to be back', async () => (await share('member1')) === 1);
    // The receipt has what the gate said of the new address when it was answered.
    await rig.until('the gate to show both Pods', async () =>
      (await s.unmoor.status(id)).gate?.objects.some(({ message }) => message.endsWith('ready with 2 Pods')),
    );
    await s.unmoor.approve(id, { only: [{ reason: 'ServesTraffic' }] });
    await rig.until('web to go', async () => !(await s.has(s.member1, s.app('web'))));
    await s.unmoor.leave(id, { object: 'deployment/pinned', kubeconfig: s.kubeconfig });
    return [await rig.ended(s.unmoor.status(id))];
  },
  expect([{ state, receipt }]) {
    expect([state, names(receipt.moved)]).toEqual(['completed', ['Deployment/web', 'Service/lb']]);
    expect(names(receipt.kept)).toEqual(expect.arrayContaining(['Deployment/pinned', 'Deployment/stays']));
  },
  orders: [[CORDON, EVICT_WEB, /lb-service .*gracefulEvictionTasks(\[0\]|=null)/, RELEASE_WEB]],
};
