import { addressOf, groupKind } from '../../model/reference.js';
import { selects } from '../../model/selector.js';
import type { Manifest } from '../adapter/manifest.js';
import { INGRESS, SERVICE } from '../member/entrances.js';

const ENTRANCE_KINDS = [groupKind(INGRESS), 'gateway.networking.k8s.io/Gateway'];

export function isEntrance({ object, balancesLoad }: Manifest): boolean {
  return balancesLoad === true || ENTRANCE_KINDS.includes(groupKind(object));
}

/** The workloads that a Service or Ingress sends traffic to, as far as their manifests show their Pods. */
export function backendsOf(front: Manifest, manifests: Manifest[]): Manifest[] {
  const isService = ({ object }: Manifest): boolean => groupKind(object) === groupKind(SERVICE);
  if (!isService(front) && !isEntrance(front)) return [];
  const neighbours = manifests.filter(({ object }) => object.namespace === front.object.namespace);
  const services = isService(front)
    ? [front]
    : neighbours.filter(({ object }) => front.attachedTo?.includes(addressOf(object)));
  return neighbours.filter(
    ({ podLabels }) => podLabels && services.some(({ podSelector }) => podSelector && selects(podSelector, podLabels)),
  );
}
