import { z } from 'zod';
import { listOf } from '../../kube/objects.js';
import { isRecord } from '../../model/evidence/traits.js';
import { addressOf, groupKind, type Reference } from '../../model/reference.js';
import { type Selector, selectorSchema } from '../../model/selector.js';

/** The fields of a Pod's spec that name an object of its namespace: their key, and the kind and the keys within. */
const NAMING_OBJECTS = new Map([
  ['configMap', { kind: 'ConfigMap', keys: ['name'] }],
  ['configMapRef', { kind: 'ConfigMap', keys: ['name'] }],
  ['configMapKeyRef', { kind: 'ConfigMap', keys: ['name'] }],
  ['secret', { kind: 'Secret', keys: ['name', 'secretName'] }],
  ['secretRef', { kind: 'Secret', keys: ['name'] }],
  ['secretKeyRef', { kind: 'Secret', keys: ['name'] }],
  ['nodePublishSecretRef', { kind: 'Secret', keys: ['name'] }],
  ['azureFile', { kind: 'Secret', keys: ['secretName'] }],
  ['imagePullSecrets', { kind: 'Secret', keys: ['name'] }],
  ['secrets', { kind: 'Secret', keys: ['name'] }],
  ['tls', { kind: 'Secret', keys: ['secretName'] }],
  ['persistentVolumeClaim', { kind: 'PersistentVolumeClaim', keys: ['claimName'] }],
]);
const NAMING_STRINGS = new Map([
  ['serviceAccountName', { apiVersion: 'v1', kind: 'ServiceAccount', namespaced: true }],
  ['serviceAccount', { apiVersion: 'v1', kind: 'ServiceAccount', namespaced: true }],
  ['serviceName', { apiVersion: 'v1', kind: 'Service', namespaced: true }],
  ['volumeName', { apiVersion: 'v1', kind: 'PersistentVolume', namespaced: false }],
  ['storageClassName', { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass', namespaced: false }],
  ['ingressClassName', { apiVersion: 'networking.k8s.io/v1', kind: 'IngressClass', namespaced: false }],
  ['priorityClassName', { apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass', namespaced: false }],
  ['runtimeClassName', { apiVersion: 'node.k8s.io/v1', kind: 'RuntimeClass', namespaced: false }],
]);
/** Their keys are the user's own, and a Secret's values must not be read. */
const UNREAD = new Set(['metadata', 'status', 'data', 'stringData', 'binaryData']);

/** The addresses that an object names. It looks at every depth, as a custom kind may embed a Pod's spec anywhere. */
export function addressesNamedBy(object: unknown, namespace?: string): string[] {
  const found = new Set<string>();
  const visit = (key: string, value: unknown): void => {
    const [naming, named] = [NAMING_OBJECTS.get(key), NAMING_STRINGS.get(key)];
    if (Array.isArray(value)) for (const item of value) visit(key, item);
    else if (typeof value === 'string' && named)
      found.add(addressOf({ ...named, namespace: named.namespaced ? namespace : undefined, name: value }));
    else if (isRecord(value) && !UNREAD.has(key)) {
      for (const name of naming?.keys.map((it) => value[it]) ?? []) {
        if (naming && typeof name === 'string')
          found.add(addressOf({ apiVersion: 'v1', kind: naming.kind, namespace, name }));
      }
      for (const [inner, content] of Object.entries(value)) visit(inner, content);
    }
  };
  visit('', object);
  return [...found];
}

const serviceSchema = z.object({ spec: z.object({ selector: z.record(z.string(), z.string()) }) });
const networkPolicySchema = z.object({ spec: z.object({ podSelector: selectorSchema.prefault({}) }) });
const budgetSchema = z.object({ spec: z.object({ selector: selectorSchema }) });
const autoscalerSchema = z.object({
  spec: z.object({ scaleTargetRef: z.object({ apiVersion: z.string(), kind: z.string(), name: z.string() }) }),
});
const backendSchema = z.object({ service: z.object({ name: z.string() }).nullish() }).nullish();
const ruleSchema = z.object({ http: z.object({ paths: listOf(z.object({ backend: backendSchema })) }).nullish() });
export const ingressSpecSchema = z.object({ defaultBackend: backendSchema, rules: listOf(ruleSchema) }).prefault({});
const definitionSchema = z.object({ spec: z.object({ group: z.string(), names: z.object({ kind: z.string() }) }) });
const statefulSetSchema = z.object({
  spec: z.object({ volumeClaimTemplates: listOf(z.object({ metadata: z.object({ name: z.string() }) })) }),
});

/** The Services that an Ingress sends traffic to. */
export function backendsNamedBy(spec?: z.infer<typeof ingressSpecSchema>): string[] {
  const paths = spec?.rules.flatMap(({ http }) => http?.paths ?? []) ?? [];
  return [spec?.defaultBackend, ...paths.map((it) => it.backend)].flatMap((backend) => backend?.service?.name ?? []);
}

/** How an object is tied to others that it does not name, or that do not name it. */
export interface Ties {
  /** For a Service, NetworkPolicy or PodDisruptionBudget: the Pods that it serves or shields. */
  podSelector?: Selector;
  /** For an autoscaler or Ingress: the addresses of what it is there for. */
  attachedTo?: string[];
  /** For a CRD: its kind, as `groupKind` writes it. */
  defines?: string;
  /** For a StatefulSet: how the names of its claims begin. */
  claimPrefixes?: string[];
}

export function tiesOf(reference: Reference, object: unknown): Ties {
  switch (groupKind(reference)) {
    case '/Service': {
      const matchLabels = serviceSchema.safeParse(object).data?.spec.selector ?? {};
      return Object.keys(matchLabels).length > 0 ? { podSelector: { matchLabels } } : {};
    }
    case 'networking.k8s.io/NetworkPolicy':
      return { podSelector: networkPolicySchema.safeParse(object).data?.spec.podSelector };
    case 'policy/PodDisruptionBudget':
      return { podSelector: budgetSchema.safeParse(object).data?.spec.selector };
    case 'autoscaling/HorizontalPodAutoscaler': {
      const target = autoscalerSchema.safeParse(object).data?.spec.scaleTargetRef;
      return { attachedTo: target && [addressOf({ ...target, namespace: reference.namespace })] };
    }
    case 'networking.k8s.io/Ingress': {
      const services = backendsNamedBy(ingressSpecSchema.safeParse(isRecord(object) && object.spec).data);
      return {
        attachedTo: services.map((name) => addressOf({ ...reference, apiVersion: 'v1', kind: 'Service', name })),
      };
    }
    case 'apiextensions.k8s.io/CustomResourceDefinition': {
      const spec = definitionSchema.safeParse(object).data?.spec;
      return { defines: spec && `${spec.group}/${spec.names.kind}` };
    }
    case 'apps/StatefulSet': {
      const templates = statefulSetSchema.safeParse(object).data?.spec.volumeClaimTemplates;
      return { claimPrefixes: templates?.map(({ metadata }) => `${metadata.name}-${reference.name}-`) };
    }
    default:
      return {};
  }
}
