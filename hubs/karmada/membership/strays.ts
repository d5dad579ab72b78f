import type { KubeClient } from '../../../kube/client.js';
import { hasCode } from '../../../kube/errors.js';
import { type PartialObject, NAMESPACE, SERVICE_ACCOUNT } from '../../../kube/objects.js';
import type { Candidate } from '../../../reconcile/adapter/links.js';
import { linkOf } from '../api/marks.js';
import { BINDING_IDS, CREDENTIALS_NAMESPACE, executionNamespaceOf, WORK, WORK_ID } from '../api/names.js';
import { parseWork } from '../api/work.js';

const POLICIES = ['PropagationPolicy', 'ClusterPropagationPolicy'];
const keyOf = (policyKind: string, field: string): string => `${policyKind.toLowerCase()}.karmada.io/${field}`;
const ID_LABELS = [...BINDING_IDS, ...POLICIES.map((kind) => keyOf(kind, 'permanent-id'))];

/** Marks name the cluster but not the hub, and two hubs may give a member one name. So a stray must lead back to this hub. */
export async function doubtAbout(
  api: KubeClient,
  snapshot: { bindings: PartialObject[] },
  stray: PartialObject,
): Promise<string | undefined> {
  const { name, namespace, labels } = stray.metadata;
  const home = stray.kind === NAMESPACE.kind ? name : namespace;
  if (home && !(await api.get({ ...NAMESPACE, name: home }))) {
    return `it may be another hub's: this one has no Namespace ${home}`;
  }
  const ids = ID_LABELS.filter((label) => labels[label]);
  const traced =
    ids.length === 0 ||
    snapshot.bindings.some(({ metadata }) => ids.some((label) => metadata.labels[label] === labels[label])) ||
    (await hasItsPolicy(api, stray));
  return traced ? undefined : "it may be another hub's: this one has neither its binding nor its policy";
}

async function hasItsPolicy(api: KubeClient, stray: PartialObject): Promise<boolean> {
  for (const kind of POLICIES) {
    const [id, namespace, name] = ['permanent-id', 'namespace', 'name'].map((field) =>
      linkOf(stray, keyOf(kind, field)),
    );
    if (!id || !name) continue;
    const policy = await api
      .get({ apiVersion: 'policy.karmada.io/v1alpha1', kind, namespace, name })
      .catch((error: unknown) => {
        // Not being allowed to look leaves the doubt standing.
        if (!hasCode(error, 403)) throw error;
      });
    if (policy?.metadata.labels[keyOf(kind, 'permanent-id')] === id) return true;
  }
  return false;
}

/** Whether a cluster has an object of one of this very hub's Works. Any hub's member of that name has the join account. */
export async function recognises({ hub, member, name, scope }: Candidate): Promise<boolean> {
  const account = { ...SERVICE_ACCOUNT, namespace: CREDENTIALS_NAMESPACE, name: `karmada-${name}` };
  if (!scope && (await member.get(account))) return true;
  const { items: works } = await hub.snapshot(WORK, { namespace: executionNamespaceOf(name) }, parseWork);
  for (const { id, manifests } of works.slice(0, 20)) {
    const object = manifests[0] && (await member.get(manifests[0].object).catch(() => undefined));
    if (id && object?.metadata.labels[WORK_ID] === id) return true;
  }
  return false;
}
