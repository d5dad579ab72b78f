import { karmada } from '../../hubs/karmada/index.js';
import { SERVICE_ACCOUNT } from '../../kube/objects.js';
import { conformance } from '../support/conformance.js';
import { Scenario } from '../support/scenario.js';

const s = new Scenario({ detached: true });

conformance(s, 'Karmada', () => s.propagateMovable(s.app('web')));

test("another hub's member of the same name is no place to delete a tree or orphans", async () => {
  const account = { ...SERVICE_ACCOUNT, metadata: { namespace: 'karmada-cluster', name: 'karmada-member1' } };
  await s.member2.api.create(account);
  s.afterTest(() => s.remove(s.member2, account));

  for (const scope of ['tree', 'orphans'] as const)
    expect(await karmada.links.recognises({ hub: s.hub.api, member: s.member2.api, name: 'member1', scope })).toBe(
      false,
    );
});
