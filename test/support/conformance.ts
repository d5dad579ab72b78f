import { ADAPTERS } from '../../hubs/registry.js';
import { CLUSTER_ROLE, referenceTo } from '../../kube/objects.js';
import { ClusterReader } from '../../kube/reader.js';
import { Ledger } from '../../model/ledger.js';
import { requestSchema } from '../../model/request.js';
import { newSummary } from '../../model/transitions.js';
import { CORDON_KEY } from '../../reconcile/cluster/claim.js';
import { HubPool } from '../../reconcile/hub-pool.js';
import { MemberSession } from '../../reconcile/member-session.js';
import * as make from '../../sandbox/manifests.js';
import { eventually, names, type Scenario } from './scenario.js';

/** What the engine takes for granted of any adapter. `placeWeb` puts a Deployment `web` on member1, free to move. */
export function conformance(s: Scenario<any>, name: string, placeWeb: () => Promise<unknown>) {
  async function open(kubeconfig = s.kubeconfig) {
    const hub = await ADAPTERS.open(s.hub.api);
    const cluster = (await hub.clusters()).find(({ metadata }) => metadata.name === 'member1');
    const request = requestSchema.parse({
      by: 'test',
      hub: { id: await s.hub.api.identity(), name: 'hub' },
      target: referenceTo(cluster),
      memberKubeconfig: true,
    });
    const kubeconfigs = { find: async (role) => ({ files: [role === 'hubs' ? kubeconfig : s.member1.kubeconfig] }) };
    const summary = newSummary('id', 'unjoin', request, new Date().toISOString());
    const session = new MemberSession(new HubPool(ADAPTERS), { kubeconfigs }, summary);
    s.afterTest(() => [session, hub].forEach((it) => it.close()));
    return { hub, cluster, begin: () => session.beginPass(new Ledger(), true) };
  }

  test('it alone is picked for its hub, and none for a member', async () => {
    const own = ADAPTERS.all.find(({ signs }) => signs.name === name);
    const { hub, begin } = await open();

    expect([hub.clusterKind, own.links.clusterKind]).toEqual([own.signs.clusterKind, own.signs.clusterKind]);
    expect(ADAPTERS.linksOf(await ClusterReader.open(s.hub.api))).toBe(own.links);
    await expect(ADAPTERS.open(s.member1.api)).rejects.toMatchObject({ code: 'NotAHub' });
    const { namespace } = (await begin()).hub;
    expect([hub.namespaceOf('member1'), own.links.namespaceOf('member1')]).toEqual([namespace, namespace]);
    expect(await s.hub.api.get({ apiVersion: 'v1', kind: 'Namespace', name: namespace })).toBeDefined();
    expect(await hub.clusters('no-such=label')).toEqual([]);
  });

  test("it knows the hub's objects in a member from the member's own, and the member from another", async () => {
    await placeWeb();
    await s.member1.api.create(make.configMap(s.ns, 'mine'));
    const pass = await (await open()).begin();
    const [web, mine] = await Promise.all(
      [s.app('web'), make.configMap(s.ns, 'mine')].map((it) => s.read(s.member1, it)),
    );

    const placed = (await pass.hub.placed(pass)).filter(({ namespace }) => namespace === s.ns);

    expect(names(placed)).toEqual(['Deployment/web']);
    expect([web, mine].map((object) => pass.hub.marks.prove(object, placed[0]))).toEqual([true, false]);
    expect(pass.hub.marks.claim(mine)).toBeUndefined();
    for (const scope of [undefined, 'tree', 'orphans'] as const) {
      const recognises = ({ api }) =>
        pass.hub.layout.recognises({ hub: s.hub.api, member: api, name: 'member1', scope });
      expect(await recognises(s.member1)).toBe(true);
      expect(await recognises(s.member2)).not.toBe(true);
    }
  });

  test('its cordon is taken by the hub, and its steps only note conditional writes', async () => {
    await placeWeb();
    const { cluster, begin } = await open();
    const planning = await begin();
    await planning.hub.plan(planning, await planning.member());
    expect(names(planning.ledger.items('plan.move'))).toContain('Deployment/web');
    expect(planning.intents).toEqual([]);

    expect(planning.hub.cordon.key).toBe(CORDON_KEY);
    await s.hub.api.patch(referenceTo(cluster), { spec: { taints: [planning.hub.cordon] } });
    const intents = await eventually('a move to be begun', async () => {
      const pass = await begin();
      expect(await pass.hub.evict(pass)).toBe(false);
      return pass.intents.length > 0 && pass.intents;
    });

    for (const { object, resourceVersion } of intents) {
      expect(resourceVersion).toMatch(/^\d+$/);
      const stored: any = await s.hub.api.get(object);
      expect(JSON.stringify([stored.metadata.annotations, stored.spec])).not.toContain('unmoor');
    }
    expect(await s.has(s.member1, s.app('web'))).toBe(true);
    const undoing = await begin();
    expect([await undoing.hub.rollBack(undoing), undoing.intents]).toEqual([true, []]);
  });

  test('a read that fails is never taken for an empty member', async () => {
    await placeWeb();
    const { begin } = await open(await s.account('blind'));
    const placed = () => begin().then((pass) => pass.hub.placed(pass));
    expect(names(await placed())).toContain('Deployment/web');

    const roles: any[] = await s.hub.api.list(CLUSTER_ROLE);
    for (const role of roles.filter(({ metadata }) => metadata.name.includes('blind'))) {
      const rules = role.rules.map((it) => ({
        ...it,
        resources: it.resources?.map((name) => name.replace(/^works$/, 'none')),
      }));
      await s.patch(s.hub, role, { rules });
    }

    const error = await eventually('the right to lapse', () =>
      placed().then(
        (all) => !names(all).includes('Deployment/web') && all,
        (it) => it,
      ),
    );
    expect(error).toMatchObject({ code: 403, message: expect.stringContaining('works') });
  });
}
