import { conditionOf, NAMESPACE, type PartialObject, POD } from '../../kube/objects.js';
import type { ClusterReader } from '../../kube/reader.js';
import { textsAt } from '../../model/cascade/fields.js';
import { foreignAmong, parseHold } from '../../model/holds.js';
import { groupKind, type Reference, toReference } from '../../model/reference.js';
import { deleting, kubectl, kubectlIn, remedyOf, unmoor } from '../../model/remedy.js';
import { isForcible } from '../../reconcile/stuck.js';
import { statusSchema } from './apis.js';
import type { Finding } from './findings.js';

/** What the state folder or Temporal server knows of the holds on the target. */
export interface Holder {
  /** The open cascade. */
  teardown?: { id: string; gate?: string; blockers: Finding[] };
  /** They are this server's, so a cascade that is started here may release them. */
  isOwn?: boolean;
}

type Cause = Omit<Finding, 'object'>;

/** For a Terminating object with nothing left below it. */
export async function heldBy(
  reader: ClusterReader,
  object: Reference,
  partial: PartialObject,
  holder: Holder,
): Promise<Cause> {
  const { finalizers, uid } = partial.metadata;
  const foreign = foreignAmong(finalizers);
  const message = foreign.length > 0 ? `blocked by the finalizer ${foreign.join(', ')}` : 'it is Terminating';
  const finalizer = foreign.find(isForcible);
  if (finalizer) {
    const path = `/metadata/finalizers/${finalizers.indexOf(finalizer)}`;
    const patch = [
      { op: 'test', path: '/metadata/uid', value: uid },
      { op: 'test', path, value: finalizer },
      { op: 'remove', path },
    ];
    const force = kubectl('patch', object, '--type', 'json', '-p', JSON.stringify(patch));
    const advice = `Check the controller that owns ${finalizer}. To go without its cleanup`;
    return { reason: 'FinalizerPending', message, ...remedyOf(advice, force) };
  }
  if (foreign.length === 0 && finalizers.length > 0) return heldByUnmoor(object, partial, holder);
  if (foreign.length === 0 && groupKind(object) === groupKind(POD)) return heldByNode(reader, object, partial);
  const advice = "Kubernetes' own controllers finish this. If it lasts, check that they run, and see its events";
  return { reason: 'StillPresent', message, ...remedyOf(advice, kubectl('describe', object)) };
}

/** A hold is never to be patched away: the object would go before its descendants. */
export function heldByUnmoor(object: Reference, { metadata }: PartialObject, { teardown, isOwn }: Holder): Cause {
  const reason = 'HeldByUnmoor';
  if (teardown) {
    const { id, gate, blockers } = teardown;
    const message = `${id} is deleting it${gate ? `, and waits at the ${gate} gate` : ''}`;
    return { reason, message, ...remedyOf('Go on with that', unmoor('resume', id)), below: blockers };
  }
  const hold = metadata.finalizers.find((it) => parseHold(it));
  return isOwn
    ? {
        reason,
        message: `no cascade is acting on its hold ${hold}`,
        ...remedyOf('Finish the deletion', deleting(object)),
      }
    : {
        reason,
        message: `its hold ${hold} is of a state folder or Temporal server that is not at hand`,
        ...remedyOf('Run a worker there. If that is lost', deleting(object, '--take-over')),
      };
}

async function heldByNode(reader: ClusterReader, pod: Reference, { metadata }: PartialObject): Promise<Cause> {
  const [name] = textsAt(await reader.get(pod), 'spec.nodeName');
  const node = toReference({ apiVersion: 'v1', kind: 'Node', name: name ?? '', cluster: pod.cluster });
  const gaps = reader.gaps.length;
  const found = name ? await reader.get(node) : undefined;
  const ready = conditionOf(statusSchema.parse(found?.status).conditions, 'Ready');
  const message = 'its node has not said that it has stopped';
  if (name && reader.gaps.length === gaps && ready?.status !== 'True') {
    const force = kubectl('delete', pod, '--force', '--grace-period=0');
    const remedy = remedyOf('Bring the node back. Only if it is surely off, so that the Pod runs no more', force);
    const state = found
      ? `it is not ready: ${ready?.message ?? ready?.reason ?? 'it has never reported'}`
      : 'it is gone';
    const below: Finding[] = [{ object: node, reason: 'NodeNotReady', message: state, ...remedy }];
    return { reason: 'StillPresent', message, ...remedy, below };
  }
  const until = metadata.deletionTimestamp ?? '';
  return Date.parse(until) > Date.now()
    ? {
        reason: 'StillPresent',
        message: `its grace period lasts until ${until}`,
        ...remedyOf('Wait, or have it killed now', kubectl('delete', pod, '--now', '--wait=false')),
      }
    : { reason: 'StillPresent', message, ...remedyOf(`Check the kubelet of ${name}`, kubectl('describe', pod)) };
}

/** The objects of a namespace that was forced stay stored, and refuse every write. */
export async function homeless(reader: ClusterReader, { namespace: name, cluster }: Reference): Promise<Finding[]> {
  const gaps = reader.gaps.length;
  if (!name || (await reader.get({ ...NAMESPACE, name })) || reader.gaps.length > gaps) return [];
  return [
    {
      object: toReference({ ...NAMESPACE, name, cluster }),
      reason: 'NamespaceGone',
      message: 'it was forced to go before its objects, which cannot be changed without it',
      ...remedyOf('Make it again, and then delete it', kubectlIn(cluster, 'create', 'namespace', name)),
    },
  ];
}
