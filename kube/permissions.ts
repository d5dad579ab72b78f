import pLimit from 'p-limit';
import { z } from 'zod';
import { groupOf, type Kind } from '../model/reference.js';
import type { KubeClient } from './client.js';

export interface Permission extends Kind {
  verbs: string[];
  namespace?: string;
  name?: string;
}

const reviewSchema = z.object({ status: z.object({ allowed: z.boolean() }) });

/** A batch asks the same for each of its clusters. Only a yes is remembered, so that a new grant counts at once. */
const granted = new WeakMap<KubeClient, Map<string, { allowed: Promise<boolean>; until: number }>>();
const REMEMBER_MS = 30_000;
/** Each needs a connection, whose handshake costs more than the review. */
const CONCURRENT_REVIEWS = 6;

function isAllowed(api: KubeClient, resourceAttributes: object): Promise<boolean> {
  const answers = granted.get(api) ?? new Map<string, { allowed: Promise<boolean>; until: number }>();
  granted.set(api, answers);
  const key = JSON.stringify(resourceAttributes);
  const known = answers.get(key);
  if (known && Date.now() < known.until) return known.allowed;

  const path = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
  const review = api.transport.json({ method: 'POST', path, body: { spec: { resourceAttributes } } });
  const allowed = review.then((reply) => reviewSchema.parse(reply).status.allowed);
  answers.set(key, { allowed, until: Date.now() + REMEMBER_MS });
  allowed.then(
    (yes) => yes || answers.delete(key),
    () => answers.delete(key),
  );
  return allowed;
}

/** Those that the caller lacks, in words: "patch clusters.cluster.karmada.io/member1". */
export async function missingPermissions(api: KubeClient, permissions: Permission[]): Promise<string[]> {
  const asked = permissions.flatMap(({ verbs, ...target }) => verbs.map((verb) => ({ verb, ...target })));
  const missing = await pLimit(CONCURRENT_REVIEWS).map(asked, async ({ verb, namespace, name, ...kind }) => {
    const resource = (await api.discovery.resourceOf(kind)).name;
    const group = groupOf(kind);
    if (await isAllowed(api, { verb, group, resource, namespace, name })) return [];
    return [
      `${verb} ${resource}${group && `.${group}`}${name ? `/${name}` : ''}${namespace ? ` in ${namespace}` : ''}`,
    ];
  });
  return missing.flat();
}
