import { groupKind, groupOf, type Kind } from '../reference.js';

/** A webhook configuration, an admission policy, or a policy's binding. */
export function isAdmitter(kind: Kind): boolean {
  return groupOf(kind) === 'admissionregistration.k8s.io';
}

export function isApiService(kind: Kind): boolean {
  return groupKind(kind) === 'apiregistration.k8s.io/APIService';
}

export interface Refuser {
  webhook?: string;
  policy?: string;
  policyKind?: string;
  binding?: string;
  /** It did not answer, as against saying no. */
  failed: boolean;
  /** What it said, or why it failed. Unset if the server objects to the webhook itself. */
  why?: string;
}

// One error may hold several, and each takes some of what follows it, so these only look ahead.
const WEBHOOK = /(?=(failed calling|admission) webhook "([^"]+)"(?:(?::| denied the request:?) ?(.{0,300}))?)/g;
const POLICY = /(?=\b(\w*[Pp]olicy) '([^']+)'(?: with binding '([^']+)')? denied request:? ?(.{0,300}))/g;

/** Who stopped a write. The API server names them in its message, and nowhere else. */
export function refusersIn(message: string): Refuser[] {
  return [
    ...[...message.matchAll(WEBHOOK)].map(([, how, webhook, why]) => ({ webhook, failed: how !== 'admission', why })),
    ...[...message.matchAll(POLICY)].map(([, kind, policy, binding, why]) => {
      const policyKind = kind === 'policy' ? 'MutatingAdmissionPolicy' : kind;
      return { policy, policyKind, binding, failed: false, why };
    }),
  ];
}
