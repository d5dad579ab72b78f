import { Refusal } from '../../model/refusal.js';
import type { KubeClient } from '../kube/client.js';
import type { Hub } from './hub.js';
import { karmada } from './karmada/index.js';
import { kubefleet } from './kubefleet/index.js';

const ADAPTERS = [karmada, kubefleet];

export async function detectHub(api: KubeClient): Promise<Hub> {
  const groups = (await api.discovery.groups()).map(({ name }) => name);
  const adapter = ADAPTERS.find(({ group }) => groups.includes(group));
  if (adapter) return adapter.open(api);
  const expected = ADAPTERS.map(({ name, group }) => `${group} (${name})`).join(' or ');
  throw new Refusal(
    'NotAHub',
    `${new URL(api.transport.server).origin} is not a hub: it does not serve ${expected}. Check --context.`,
  );
}
