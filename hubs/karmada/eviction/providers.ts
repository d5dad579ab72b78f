import { z } from 'zod';
import { hasCode } from '../../../kube/errors.js';
import { listOf, partialObjectSchema, referenceTo } from '../../../kube/objects.js';
import type { Risk } from '../../../model/lists.js';
import { selects } from '../../../model/selector.js';
import type { MemberPass } from '../../../reconcile/adapter/contract.js';
import { SERVICE_PROVIDER } from '../../../reconcile/member/traffic.js';
import { Recent } from '../../../reconcile/memo.js';
import { MULTI_CLUSTER_SERVICE } from '../api/names.js';
import type { HubSnapshot } from '../api/snapshot.js';

const SERVICE_LABEL = 'multiclusterservice.karmada.io/name';

const serviceSchema = partialObjectSchema.extend({
  spec: z.object({ providerClusters: listOf(z.object({ name: z.string() })) }).prefault({}),
});
const services = new Recent<z.infer<typeof serviceSchema>[] | 'forbidden'>();

/** A MultiClusterService that names its providers sends no traffic to a workload that has moved to another cluster. */
export async function providerRisks(pass: MemberPass, snapshot: HubSnapshot, maxAgeMs: number): Promise<Risk[]> {
  const moving = snapshot.copies.filter(({ work, keep }) => work?.manifests[0]?.podLabels && !keep);
  if (moving.length === 0) return [];
  const listed = await services.read(pass, maxAgeMs, async () => {
    try {
      return (await pass.hub.api.snapshot(MULTI_CLUSTER_SERVICE, {}, (it) => serviceSchema.parse(it))).items;
    } catch (error) {
      if (hasCode(error, 404)) return [];
      if (hasCode(error, 403)) return 'forbidden';
      throw error;
    }
  });
  if (listed === 'forbidden') {
    const message =
      'it serves a MultiClusterService, and unmoor may not list MultiClusterServices to check that another cluster provides it';
    const serves = snapshot.works.some(({ metadata }) => SERVICE_LABEL in metadata.labels);
    return serves ? [{ object: pass.target, reason: SERVICE_PROVIDER, message }] : [];
  }

  const manifests = snapshot.works.flatMap((work) => work.manifests);
  return listed.flatMap((service) => {
    const { name, namespace } = service.metadata;
    const providers = service.spec.providerClusters.map((it) => it.name);
    if (!providers.includes(snapshot.name)) return [];
    const { podSelector = {} } =
      manifests.find(
        ({ object }) => object.kind === 'Service' && object.name === name && object.namespace === namespace,
      ) ?? {};
    const outside = moving
      .filter(
        ({ template, work }) =>
          template.namespace === namespace && selects(podSelector, work?.manifests[0]?.podLabels ?? {}),
      )
      .flatMap(({ binding }) => snapshot.candidatesFor(binding))
      .find(({ metadata }) => !providers.includes(metadata.name));
    const message = `its providerClusters name ${snapshot.name}, but not ${outside?.metadata.name}, to which its Pods may move`;
    return outside ? [{ object: referenceTo(service), reason: SERVICE_PROVIDER, message }] : [];
  });
}
