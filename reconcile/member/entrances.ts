import { z } from 'zod';
import type { KubeClient } from '../../kube/client.js';
import { type PartialObject, partialObjectSchema, listOf, stringMap } from '../../kube/objects.js';
import type { Kind } from '../../model/reference.js';
import { backendsNamedBy, ingressSpecSchema } from '../adapter/ties.js';

export const SERVICE: Kind = { apiVersion: 'v1', kind: 'Service' };
export const INGRESS: Kind = { apiVersion: 'networking.k8s.io/v1', kind: 'Ingress' };

const addresses = listOf(z.object({ ip: z.string().optional(), hostname: z.string().optional() }));
const statusSchema = z.object({ loadBalancer: z.object({ ingress: addresses }).prefault({}) }).prefault({});
const serviceSchema = partialObjectSchema.extend({
  spec: z.object({ type: z.string().optional(), selector: stringMap }).prefault({}),
  status: statusSchema,
});
const ingressSchema = partialObjectSchema.extend({ spec: ingressSpecSchema, status: statusSchema });

/** A LoadBalancer Service or an Ingress: a way into the cluster, with something outside it that is paid for. */
export interface Entrance extends PartialObject {
  addresses: string[];
  /** The Services that it sends traffic to, and their selectors. */
  backends: { name: string; selector: Record<string, string> }[];
}

export async function readEntrances(member: KubeClient): Promise<Entrance[]> {
  const { items: services } = await member.snapshot(SERVICE, {}, (object) => serviceSchema.parse(object));
  const { items: ingresses } = await member.snapshot(INGRESS, {}, (object) => ingressSchema.parse(object));
  const selectors = new Map(
    services.map(({ metadata, spec }) => [`${metadata.namespace}/${metadata.name}`, spec.selector]),
  );
  const entrance = (
    { apiVersion, kind, metadata, status }: PartialObject & { status: z.infer<typeof statusSchema> },
    backends: string[],
  ): Entrance => ({
    apiVersion,
    kind,
    metadata,
    addresses: status.loadBalancer.ingress.flatMap(({ ip, hostname }) => ip ?? hostname ?? []),
    backends: backends.map((name) => ({ name, selector: selectors.get(`${metadata.namespace}/${name}`) ?? {} })),
  });
  return [
    ...services.filter(({ spec }) => spec.type === 'LoadBalancer').map((it) => entrance(it, [it.metadata.name])),
    ...ingresses.map((ingress) => entrance(ingress, backendsNamedBy(ingress.spec))),
  ];
}

/** " at 203.0.113.7", or nothing if it shows no address. */
export function whereItServes({ addresses }: Entrance): string {
  return addresses.length > 0 ? ` at ${addresses.join(', ').slice(0, 200)}` : '';
}
