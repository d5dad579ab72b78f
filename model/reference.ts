import { z } from 'zod';

export const referenceSchema = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  namespace: z.string().optional(),
  name: z.string(),
  uid: z.string().optional(),
  /** Set for an object in a member. */
  cluster: z.string().optional(),
});
export type Reference = z.infer<typeof referenceSchema>;
export type Kind = Pick<Reference, 'apiVersion' | 'kind'>;

export function groupOf({ apiVersion }: Pick<Kind, 'apiVersion'>): string {
  return apiVersion.includes('/') ? apiVersion.slice(0, apiVersion.indexOf('/')) : '';
}

/** "apps/Deployment", or "/Pod" in the core group. One object may be served at several versions. */
export function groupKind(kind: Kind): string {
  return `${groupOf(kind)}/${kind.kind}`;
}

/** The place an object occupies, whichever object is there now. */
export function addressOf(object: Reference): string {
  return `${object.cluster ?? ''}/${groupKind(object)}/${object.namespace ?? ''}/${object.name}`;
}

/** The same for the hub's object and for each of its copies. */
export function addressOnHub(object: Reference): string {
  return addressOf({ ...object, cluster: undefined });
}

/** Only the fields of a reference, so that nothing else of an object travels with it. */
export function toReference({ apiVersion, kind, namespace, name, uid, cluster }: Reference): Reference {
  // Without spreads, which are slow enough to show in a pass over 10,000 objects.
  const reference: Reference = namespace ? { apiVersion, kind, namespace, name } : { apiVersion, kind, name };
  if (uid) reference.uid = uid;
  if (cluster) reference.cluster = cluster;
  return reference;
}

export function describe({ kind, namespace, name, cluster }: Reference): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}${cluster ? ` in ${cluster}` : ''}`;
}
