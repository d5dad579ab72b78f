import * as kinds from '../../kube/objects.js';
import type { TestCluster } from './fleet-backend.js';
import { names } from './scenario.js';

/** What joining Karmada has put into the member, and is still there. */
export async function joinObjectsIn({ api }: TestCluster) {
  const lists = await Promise.all([
    ...[kinds.CLUSTER_ROLE, kinds.CLUSTER_ROLE_BINDING].map((kind) => api.list(kind)),
    ...[kinds.SERVICE_ACCOUNT, kinds.SECRET].map((kind) => api.list(kind, { namespace: 'karmada-cluster' })),
  ]);
  return names(lists.flat().map((it) => kinds.referenceTo(it))).filter((name) => name.includes('karmada'));
}
