import { z } from 'zod';
import { groupOf, type Kind } from '../../model/reference.js';
import type { KubeClient } from './client.js';

export interface Permission extends Kind {
  verbs: string[];
  namespace?: string;
  name?: string;
}

const reviewSchema = z.object({ status: z.object({ allowed: z.boolean() }) });

/** Those that the caller lacks, in words: "patch clusters.cluster.karmada.io/member1". */
export async function missingPermissions(api: KubeClient, permissions: Permission[]): Promise<string[]> {
  const checks = permissions.flatMap(({ verbs, namespace, name, ...kind }) =>
    verbs.map(async (verb) => {
      const resource = (await api.discovery.resourceOf(kind)).name;
      const group = groupOf(kind);
      const body = { spec: { resourceAttributes: { verb, group, resource, namespace, name } } };
      const path = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
      if (reviewSchema.parse(await api.transport.json({ method: 'POST', path, body })).status.allowed) return [];
      return [
        `${verb} ${resource}${group && `.${group}`}${name ? `/${name}` : ''}${namespace ? ` in ${namespace}` : ''}`,
      ];
    }),
  );
  return (await Promise.all(checks)).flat();
}
