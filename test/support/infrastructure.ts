import * as make from '../../sandbox/manifests.js';
import { until } from '../../sandbox/until.js';
import type { TestCluster } from './fleet-backend.js';
import type { Scenario } from './scenario.js';

export const CLAIM = { apiVersion: 'v1', kind: 'PersistentVolumeClaim' };
const storage = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };

export const reasonsOf = (entries: { kind: string; name: string; reason?: string }[]) =>
  Object.fromEntries(entries.map(({ kind, name, reason }) => [`${kind}/${name}`, reason]));
export const causesOf = (risks: { object: { kind: string; name: string }; reason: string }[]) =>
  risks.map(({ object, reason }) => `${reason} ${object.kind}/${object.name}`).sort();

export function loadBalancer(namespace: string, name: string, app = name): make.NewObject {
  const spec = { type: 'LoadBalancer', selector: { app }, ports: [{ port: 80 }] };
  return { apiVersion: 'v1', kind: 'Service', metadata: { namespace, name }, spec };
}

export function claim(namespace: string, name: string): make.NewObject {
  return { ...CLAIM, metadata: { namespace, name }, spec: storage };
}

/** Its claim is `data-NAME-0`. */
export function database(namespace: string, name: string): make.NewObject {
  const { spec, ...rest }: any = make.deployment(namespace, name, { replicas: 1 });
  return {
    ...rest,
    kind: 'StatefulSet',
    spec: { ...spec, volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: storage }] },
  };
}

/** Does a cloud's part for a LoadBalancer Service. */
export async function giveAddress(s: Scenario<any>, cluster: TestCluster, service: make.NewObject, ip: string) {
  await until('the Service to arrive', () => s.has(cluster, service));
  await s.patch(cluster, service, { status: { loadBalancer: { ingress: [{ ip }] } } }, 'status');
}

/** Does a provisioner's part for a claim in member1. The volume is named `NAMESPACE-CLAIM`. */
export async function provision(s: Scenario<any>, name: string, policy: 'Retain' | 'Delete', namespace = s.ns) {
  const { metadata } = await until(`the claim ${name}`, () => s.read(s.member1, { ...CLAIM, namespace }, name));
  const volume = {
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name: `${namespace}-${name}` },
    spec: {
      accessModes: storage.accessModes,
      capacity: storage.resources.requests,
      csi: { driver: 'disks.example.com', volumeHandle: name },
      persistentVolumeReclaimPolicy: policy,
      claimRef: { namespace, name, uid: metadata.uid },
    },
  };
  await s.member1.api.create(volume);
  return volume;
}
