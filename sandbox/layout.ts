import { join } from 'node:path';

export const HUB = 'hub';

/** The one user who is not in system:masters. */
export const PERSON = 'person';

/** Each has its own token, and so its own `user.username` in the audit log. */
export const USERS = ['admin', 'kube-controller-manager', 'stand-ins', PERSON] as const;
export type User = (typeof USERS)[number];

export function kubeconfigFile(directory: string, cluster: string, user: User = 'admin'): string {
  return user === 'admin' ? join(directory, `${cluster}.kubeconfig`) : join(directory, cluster, `${user}.kubeconfig`);
}

/** The certificate for 127.0.0.1 that an API server signs for itself, and its key. */
export function servingFiles(directory: string, cluster: string): { certificateFile: string; keyFile: string } {
  return {
    certificateFile: join(directory, cluster, 'apiserver.crt'),
    keyFile: join(directory, cluster, 'apiserver.key'),
  };
}

export function auditLogFile(directory: string, cluster: string): string {
  return join(directory, `${cluster}.audit.log`);
}

export function readyDelayFile(directory: string, member: string): string {
  return join(directory, `${member}.ready-delay`);
}
