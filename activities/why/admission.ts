import { hasCode, KubeError } from '../../kube/errors.js';
import { type PartialObject, referenceTo } from '../../kube/objects.js';
import type { ClusterReader } from '../../kube/reader.js';
import { refusersIn } from '../../model/cascade/admission.js';
import { groupOf, toReference } from '../../model/reference.js';
import { kubectl, remedyOf } from '../../model/remedy.js';
import type { Adapters } from '../../reconcile/adapter/hub.js';
import { whyDown } from '../cascade/webhook-service.js';
import { Apis } from './apis.js';
import { type Finding, newAmong } from './findings.js';
import { ADMISSION, type Gatekeeper, mayIntercept, readGatekeepers } from './gatekeepers.js';

/** A write that an object needs in order to go. */
export type Write =
  | { operation: 'DELETE' }
  | { operation: 'UPDATE'; method: 'PATCH' | 'PUT'; body: object; subresource?: 'status' | 'finalize' };

export interface Objections {
  findings: Finding[];
  /** The webhooks and policies that cover the write, if it could not be tried. */
  untried: string[];
}

/** Finds out what refuses a write in one cluster. */
export class Admission {
  readonly apis: Apis;
  private gatekeepers?: Promise<Gatekeeper[]>;

  constructor(
    private readonly reader: ClusterReader,
    private readonly adapters: Adapters,
    private readonly cluster?: string,
  ) {
    this.apis = new Apis(reader, cluster);
  }

  /** A write that some webhook or policy covers is tried as a dry run, as nothing else shows what they answer. */
  async objectionsTo(object: PartialObject, write: Write): Promise<Objections> {
    const covering: Gatekeeper[] = [];
    for (const gatekeeper of await this.all())
      if (await mayIntercept(this.reader, gatekeeper, object, write)) covering.push(gatekeeper);
    const mayHide = this.reader.gaps.some((gap) => groupOf(gap) === groupOf({ apiVersion: ADMISSION }));
    if (covering.length === 0 && !mayHide) return { findings: [], untried: [] };

    const down: Finding[] = [];
    for (const gatekeeper of covering) {
      const { failurePolicy, clientConfig, matchConditions = [] } = gatekeeper.webhook ?? {};
      const service = failurePolicy === 'Fail' && matchConditions.length === 0 && clientConfig?.service;
      const why = service && (await whyDown(this.reader, service));
      if (why) down.push(unavailable(gatekeeper, why));
    }
    if (down.length > 0) return { findings: newAmong(down), untried: [] };
    const refusals = await this.rehearse(object, write);
    return { findings: refusals ?? [], untried: refusals ? [] : covering.map(({ name }) => name) };
  }

  /** The webhooks and policies that an API server's error names, as far as they are still there. */
  async blamedIn(message: string): Promise<Finding[]> {
    const all = await this.all();
    const findings = this.apis.blamedIn(message);
    for (const { webhook, failed, policy: name, policyKind: kind, binding, why } of refusersIn(message)) {
      if (why === undefined) continue;
      for (const it of all.filter((it) => it.webhook && it.name === webhook))
        findings.push(failed ? unavailable(it, why) : denied(it.object, `the webhook ${webhook}`, why));
      const policy = all.find(({ object }) => object.kind === kind && object.name === name)?.object;
      const object = policy && binding ? { ...policy, kind: `${kind}Binding`, name: binding, uid: undefined } : policy;
      if (object && (await this.reader.get(object)))
        findings.push(denied(toReference(object), `the policy ${name}`, why));
    }
    return newAmong(findings);
  }

  private all(): Promise<Gatekeeper[]> {
    return (this.gatekeepers ??= readGatekeepers(this.reader, this.cluster));
  }

  /** Undefined if it cannot be tried, as the caller may not write. */
  private async rehearse(partial: PartialObject, write: Write): Promise<Finding[] | undefined> {
    // An extension server may ignore a dry run, and do it.
    if ((await this.apis.isAggregated(partial)) !== false) return undefined;
    const { api } = this.reader;
    const object = referenceTo(partial, this.cluster);
    try {
      if (write.operation === 'DELETE') await api.rehearseDelete(object, { uid: partial.metadata.uid });
      else {
        const { method, body, subresource } = write;
        const path = `${await api.pathOf(object)}${subresource ? `/${subresource}` : ''}?dryRun=All`;
        const headers = method === 'PATCH' ? { 'content-type': 'application/merge-patch+json' } : undefined;
        await api.transport.json({ method, path, body, headers });
      }
      return [];
    } catch (error) {
      if (!(error instanceof KubeError)) throw error;
      // A hub's own guard judges the caller, and admits the controllers.
      if (this.adapters.remedyFor(error.message)) return undefined;
      const blamed = await this.blamedIn(error.message);
      if (blamed.length > 0) return blamed;
      const isAdmissions = refusersIn(error.message).some(({ failed, why }) => !failed && why !== undefined);
      if (!isAdmissions && hasCode(error, 0, 401, 403, 404, 409, 429)) return undefined;
      const message = `the server refuses its ${write.operation}: ${error.message}`;
      return [{ object, reason: 'WriteRefused', message, remedy: 'Fix what the message names.' }];
    }
  }
}

function unavailable({ name, object }: Gatekeeper, why: string): Finding {
  return {
    object,
    reason: 'WebhookUnavailable',
    message: `the webhook ${name} stops the deletion: ${why}`,
    ...remedyOf('Restore its server, or if that is gone for good', kubectl('delete', object)),
  };
}

function denied(object: Finding['object'], who: string, why: string): Finding {
  return {
    object,
    reason: 'AdmissionDenied',
    message: `${who} denies the deletion: ${why}`,
    ...remedyOf('Do what it asks, or exempt the object. To lift it for all objects', kubectl('delete', object)),
  };
}
