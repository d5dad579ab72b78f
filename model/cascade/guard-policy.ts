import type { Kind } from '../reference.js';

const apiVersion = 'admissionregistration.k8s.io/v1';
export const POLICY: Kind = { apiVersion, kind: 'ValidatingAdmissionPolicy' };
export const POLICY_BINDING: Kind = { apiVersion, kind: 'ValidatingAdmissionPolicyBinding' };
export const POLICY_PREFIX = 'unmoor-guard.';

/** An expression may have 100,000 characters. */
const UIDS_PER_EXPRESSION = 2000;

/**
 * Only the garbage collector's requests: it runs under an account of its own, as the controller manager, or on Karmada
 * as its administrator. Of the controllers that share such a user, only the one for finished Jobs deletes as it does.
 */
const IS_COLLECTING = `
  request.userInfo.username.matches(':generic-garbage-collector$|kube-controller-manager$|^system:admin$')
  && has(request.options.propagationPolicy)
  && has(request.options.preconditions) && has(request.options.preconditions.uid)
  && has(oldObject.metadata.ownerReferences)
  && !(request.resource.group == 'batch' && has(oldObject.spec.ttlSecondsAfterFinished)
    && has(oldObject.status.conditions)
    && oldObject.status.conditions.exists(c, c.type in ['Complete', 'Failed'] && c.status == 'True'))`.trim();

const IS_ORPHANING = `
  has(request.options.propagationPolicy) && request.options.propagationPolicy == 'Orphan'
  || has(request.options.orphanDependents) && request.options.orphanDependents`.trim();

export function policyNameOf(hold: string): string {
  return hold.replace('unmoor.io/guard.', POLICY_PREFIX);
}

export interface Guarded {
  hold: string;
  namespace?: string;
  uids: string[];
  /** A rule gives them children that have no owner reference. */
  ownsByRule: boolean;
}

/**
 * Foreground deletion has the garbage collector take an object's children at once, whatever holds the object. This
 * refuses the collector's requests for them and no one else's, so the delete itself succeeds, and a cascade does the rest.
 */
export function policySpecFor({ hold, namespace, uids, ownsByRule }: Guarded): object {
  const sorted = uids.filter((uid) => /^[\w-]+$/.test(uid)).sort();
  const validations = Array.from({ length: Math.ceil(sorted.length / UIDS_PER_EXPRESSION) || 1 }, (_, index) => {
    const owners = sorted.slice(index * UIDS_PER_EXPRESSION, (index + 1) * UIDS_PER_EXPRESSION).join(' ');
    return {
      expression: `!(variables.isCollecting && oldObject.metadata.ownerReferences.exists(o, ' ${owners} '.contains(' ' + o.uid + ' ')))`,
      message: 'its owner is guarded, so unmoor deletes it in its turn. See: unmoor list',
    };
  });
  // The finalizer that tells of an orphaning lasts only moments, and the children that a rule links keep their link.
  const orphaning = {
    expression: `!(variables.isOrphaning && has(oldObject.metadata.finalizers) && '${hold}' in oldObject.metadata.finalizers)`,
    message:
      'it is guarded, so unmoor would delete its children despite --cascade=orphan. First run: unmoor unguard TYPE[/NAME]',
  };
  return {
    // An expression that a future server cannot evaluate must not stop every delete.
    failurePolicy: 'Ignore',
    matchConstraints: {
      resourceRules: [{ apiGroups: ['*'], apiVersions: ['*'], resources: ['*'], operations: ['DELETE'] }],
      ...(namespace && { namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } } }),
    },
    variables: [
      { name: 'isCollecting', expression: IS_COLLECTING },
      { name: 'isOrphaning', expression: IS_ORPHANING },
    ],
    validations: ownsByRule ? [...validations, orphaning] : validations,
  };
}

/** An API server takes up changed policies once a second. */
export const POLICY_LAG_MS = 2000;
