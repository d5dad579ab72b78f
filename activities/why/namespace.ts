import { type Condition, conditionOf, type KubeObject, type PartialObject } from '../../kube/objects.js';
import { type ClusterReader, isStored } from '../../kube/reader.js';
import { textsAt } from '../../model/cascade/fields.js';
import type { Reason } from '../../model/reasons.js';
import type { Reference } from '../../model/reference.js';
import { kubectl, kubectlIn, remedyOf } from '../../model/remedy.js';
import type { Admission } from './admission.js';
import { statusSchema } from './apis.js';
import type { Finding } from './findings.js';

/** The namespace controller's own entry in `spec.finalizers`. It goes when the namespace is empty. */
const CONTROLLER = 'kubernetes';

/** What a Terminating namespace says of itself. Its conditions are those of Kubernetes' pkg/controller/namespace/deletion. */
export class TerminatingNamespace {
  private readonly conditions: Condition[];
  private readonly finalizers: string[];

  constructor(
    private readonly reader: ClusterReader,
    private readonly admission: Admission,
    private readonly object: Reference,
    private readonly namespace: KubeObject,
  ) {
    this.conditions = statusSchema.parse(namespace.status).conditions.filter(({ status }) => status === 'True');
    this.finalizers = textsAt(namespace, 'spec.finalizers');
  }

  /** The controller has yet to see it empty. */
  get awaitsContents(): boolean {
    return this.finalizers.includes(CONTROLLER);
  }

  /** What lies behind the controller's errors. `known` are those causes that were seen without it. */
  async failures(known: Finding[]): Promise<Finding[]> {
    const findings: Finding[] = [];
    for (const { type, message = type } of this.awaitsContents ? this.conditions : []) {
      if (!type.endsWith('Failure') || (known.length > 0 && onlyTellsOfLeftovers(message))) continue;
      const blamed = [
        ...(await this.admission.blamedIn(message)),
        ...(await this.admission.apis.extensionsIn(message)),
      ];
      findings.push(...blamed);
      if (blamed.length > 0 || known.some(({ reason }) => reason === 'APIUnavailable')) continue;
      const advice =
        'Fix what the message names; it is tried again each minute. Never force a namespace, as its objects would stay stored';
      findings.push({
        object: this.object,
        reason: type as Reason,
        message: message.slice(0, 1000),
        ...remedyOf(advice, kubectl('describe', this.object)),
      });
    }
    return findings;
  }

  /** A cascade passes over Events, but one with a finalizer holds its namespace like any other object. */
  async unfollowed(): Promise<PartialObject[]> {
    const events = this.reader.served('/Event');
    if (!events || isStored(events) || !conditionOf(this.conditions, 'NamespaceFinalizersRemaining')) return [];
    const { name } = this.object;
    return (await this.reader.list(events, [name])).filter(
      ({ metadata }) => metadata.namespace === name && metadata.finalizers.length > 0,
    );
  }

  /** When nothing in it is known to hold it up: the controller that has not finished, or another's entry in `spec.finalizers`. */
  async finalization(isEmpty: boolean): Promise<Finding[]> {
    const { object, namespace, finalizers } = this;
    const [next] = this.awaitsContents ? [CONTROLLER] : finalizers;
    if (!next) return [];
    // The subresource replaces the metadata too. With the version in it, the write holds only for what was read.
    const { managedFields: _managedFields, ...metadata } = namespace.metadata;
    const spec = { finalizers: finalizers.filter((it) => it !== next) };
    const body = { apiVersion: object.apiVersion, kind: object.kind, metadata, spec };
    const write = { operation: 'UPDATE', method: 'PUT', body, subresource: 'finalize' } as const;
    const { findings: below } = isEmpty ? await this.admission.objectionsTo(namespace, write) : { findings: [] };

    if (next !== CONTROLLER) {
      const path = `${await this.reader.api.pathOf(object)}/finalize`;
      const force = { ...kubectlIn(object.cluster, 'replace', '--raw', path, '-f', '-'), stdin: JSON.stringify(body) };
      const message = `it is empty, but blocked by ${finalizers.join(', ')} in spec.finalizers`;
      const advice = `Check the controller that owns ${next}. To go without its cleanup`;
      return [{ object, reason: 'FinalizerPending', message, ...remedyOf(advice, force), below }];
    }
    const remaining = conditionOf(this.conditions, 'NamespaceContentRemaining')?.message;
    const leases = kubectlIn(object.cluster, 'get', 'leases', '-n', 'kube-system');
    return [
      {
        object,
        reason: 'NamespaceNotFinalized',
        message: `the namespace controller has not finished with it${remaining ? `. It last said: ${remaining.slice(0, 500)}` : ''}`,
        ...remedyOf('If that lasts over a minute, check that kube-controller-manager runs and holds its lease', leases),
        below,
      },
    ];
  }
}

/** The controller counts it as an error that an object without finalizers stays, as a Pod does past its grace period. */
function onlyTellsOfLeftovers(message: string): boolean {
  const leftovers = message.split('unexpected items still remain in namespace').length - 1;
  return message.includes(`, ${leftovers} remaining: `);
}
