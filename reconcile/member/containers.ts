import { type PartialObject, NAMESPACE, referenceTo } from '../../kube/objects.js';
import { describe, groupKind, groupOf } from '../../model/reference.js';
import { isContainer } from '../../model/roles.js';
import type { MemberView, Scan } from './view.js';

/** Kubernetes puts these into every namespace. */
export function isFurniture(object: PartialObject): boolean {
  const { name, annotations } = object.metadata;
  const furniture: Record<string, boolean> = {
    '/ServiceAccount': name === 'default',
    '/ConfigMap': name === 'kube-root-ca.crt',
    '/Secret': name.startsWith('default-token-') && annotations['kubernetes.io/service-account.name'] === 'default',
  };
  return furniture[groupKind(object)] === true;
}

/** Why a Namespace or CRD must stay, if it must. `going` are the UIDs of what leaves anyway. */
export async function reasonToKeep(
  container: PartialObject,
  member: MemberView,
  scan: Scan,
  going: ReadonlySet<string>,
): Promise<string | undefined> {
  const { name, uid } = container.metadata;
  const isNamespace = groupKind(container) === groupKind(NAMESPACE);
  if (isNamespace && (name === 'default' || name.startsWith('kube-'))) return 'it is a system namespace';

  const group = name.slice(name.indexOf('.') + 1);
  const gap = scan.gaps.find((candidate) => isNamespace || candidate.group === group);
  if (gap) return `it cannot be seen to be empty: ${gap.message}`;

  const isDefinition = !isNamespace && isContainer(container);
  const defined = isDefinition ? await member.kindNamed(name) : undefined;
  if (isDefinition && !defined) return 'it cannot be seen to be empty: none of its versions is served';
  const inside = (object: PartialObject): boolean =>
    isNamespace ? object.metadata.namespace === name : groupOf(object) === group && object.kind === defined?.kind;
  // The garbage collector would take what it owns, wherever that is.
  const owned = (object: PartialObject): boolean => object.metadata.ownerReferences.some((owner) => owner.uid === uid);
  const content = scan.objects.filter((o) => (inside(o) || owned(o)) && !going.has(o.metadata.uid) && !isFurniture(o));
  const example = content.find(({ metadata }) => metadata.ownerReferences.length === 0) ?? content[0];
  return example && `it contains ${describe(referenceTo(example))}${content.length > 1 ? ' and more' : ''}`;
}

/** What holds up a Namespace that is being deleted. */
export function stuckInside(scan: Scan, container: PartialObject): PartialObject[] {
  if (groupKind(container) !== groupKind(NAMESPACE)) return [];
  return scan.objects.filter(
    ({ metadata }) => metadata.namespace === container.metadata.name && metadata.deletionTimestamp,
  );
}
