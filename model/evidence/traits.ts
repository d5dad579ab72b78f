import { z } from 'zod';
import { parseAmounts } from '../amounts.js';
import { groupKind, type Reference } from '../reference.js';
import { isContainer, isVolume } from '../roles.js';

/** What an object's spec says about the cost of moving it. */
export interface Traits {
  /** The claims that it names or has templates for, and the folders of its node that it writes. One that holds data itself names itself. */
  claims: string[];
  /** What those ask for, for each replica, as far as its own spec says. */
  storage?: number;
  /** The storage classes that those name. An empty string stands for the default one. */
  storageClasses?: string[];
  replicas?: number;
  /** It has a Pod's spec or a number of replicas somewhere. */
  declaresPods?: boolean;
  /** It has a field that an operator may well make Pods or claims from. */
  hintsAtPods?: boolean;
  /** One of those Pods is not restarted once it has succeeded. */
  hasOneOffPods?: boolean;
  /** It starts Jobs by the clock. */
  recurs?: boolean;
  suspended?: boolean;
  /** Its Pods are held to some nodes, of which a cluster may have none. */
  picksNodes?: boolean;
}

const ON_LINUX = 'kubernetes.io/os=linux';
/** What a node has of its own. No workload keeps its data there. */
const NODES_OWN = /^\/(dev|proc|sys|run|etc|tmp|var\/(run|log))(\/|$)|\.sock$/;

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null;

export const isOneOff = (restartPolicy: unknown): boolean => restartPolicy === 'Never' || restartPolicy === 'OnFailure';

/** It looks at every depth, as a custom kind may embed a Pod's spec or a claim's anywhere. */
export function traitsOf(reference: Reference, object: unknown): Traits {
  if (holdsData(reference))
    return { claims: [reference.name], storage: storageOf(object), storageClasses: classOf(object) };
  const traits: Traits = { claims: [] };
  const spec = isRecord(object) ? object.spec : undefined;
  // A CRD's schema only describes such fields.
  if (!isRecord(spec) || isContainer(reference)) return traits;

  const owners = isRecord(object) && isRecord(object.metadata) ? recordsIn(object.metadata.ownerReferences) : [];
  const servesNode = [reference, ...owners].some(({ kind }) => kind === 'DaemonSet');
  const visit = (key: string, value: unknown, holder: string): void => {
    if (/^(size|image|persistence|storage\w*|volume\w*)$/.test(key)) traits.hintsAtPods = true;
    if (Array.isArray(value)) {
      if (key === 'containers' && value.length > 0) traits.declaresPods = true;
      for (const item of value) visit(key, item, holder);
    } else if (isRecord(value)) {
      if (key === 'nodeSelector' && Object.entries(value).some((it) => it.join('=') !== ON_LINUX))
        traits.picksNodes = true;
      if (key === 'nodeAffinity' && value.requiredDuringSchedulingIgnoredDuringExecution) traits.picksNodes = true;
      if (!servesNode) traits.claims.push(...hostPathsWrittenBy(value));
      const name = isRecord(value.metadata) ? value.metadata.name : value.name;
      const named = typeof name === 'string' ? name : holder;
      if (/^(volumeClaimTemplates?|pvcTemplate)$/.test(key) && Object.keys(value).length > 0) {
        traits.claims.push(named);
        traits.storageClasses = [...(traits.storageClasses ?? []), ...classOf(value)];
        traits.storage = (traits.storage ?? 0) + (storageOf(value) ?? 0) || undefined;
      }
      for (const [inner, content] of Object.entries(value)) if (inner !== 'metadata') visit(inner, content, named);
    } else if (key === 'claimName' && typeof value === 'string') traits.claims.push(value);
    else if (key === 'restartPolicy' && isOneOff(value)) traits.hasOneOffPods = true;
    else if (/^(replicas|instances)$/.test(key) && typeof value === 'number' && value > 0) traits.declaresPods = true;
  };
  visit('spec', spec, reference.name);
  if (typeof spec.replicas === 'number') traits.replicas = spec.replicas;
  if (spec.suspend === true) traits.suspended = true;
  if (spec.schedule ?? spec.schedules ?? /Cron|Schedule|Recurring|Scaled/.exec(reference.kind)) traits.recurs = true;
  return traits;
}

const requestsSchema = z.object({
  spec: z.object({ resources: z.object({ requests: z.record(z.string(), z.unknown()) }) }),
});

function storageOf(claim: unknown): number | undefined {
  return parseAmounts(requestsSchema.safeParse(claim).data?.spec.resources.requests ?? {}).storage;
}

/** A claim that names the empty class takes none. */
function classOf(claim: unknown): string[] {
  const name = isRecord(claim) && isRecord(claim.spec) ? claim.spec.storageClassName : undefined;
  if (typeof name === 'string') return name ? [name] : [];
  return storageOf(claim) === undefined ? [] : [''];
}

const recordsIn = (list: unknown): Record<string, unknown>[] => (Array.isArray(list) ? list.filter(isRecord) : []);

function hostPathsWrittenBy(pod: Record<string, unknown>): string[] {
  const mounts = [pod.containers, pod.initContainers].flatMap(recordsIn).flatMap((it) => recordsIn(it.volumeMounts));
  return recordsIn(pod.volumes).flatMap(({ name, hostPath }) => {
    const path = isRecord(hostPath) ? hostPath.path : undefined;
    const isWritten = mounts.some((mount) => mount.name === name && mount.readOnly !== true);
    return typeof path === 'string' && isWritten && !NODES_OWN.test(path) ? [`hostPath ${path}`] : [];
  });
}

export function holdsData(reference: Reference): boolean {
  return (
    isVolume(reference) ||
    (groupKind(reference).startsWith('snapshot.storage.k8s.io/VolumeSnapshot') && !reference.kind.endsWith('Class'))
  );
}
