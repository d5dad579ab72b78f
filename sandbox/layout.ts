import { join } from 'node:path';

export const HUB = 'hub';

/** Each has its own token, and so its own `user.username` in the audit log. */
export const USERS = ['admin', 'kube-controller-manager', 'stand-ins'] as const;
export type User = (typeof USERS)[number];

export function kubeconfigFile(directory: string, cluster: string, user: User = 'admin'): string {
  return user === 'admin' ? join(directory, `${cluster}.kubeconfig`) : join(directory, cluster, `${user}.kubeconfig`);
}

export function auditLogFile(directory: string, cluster: string): string {
  return join(directory, `${cluster}.audit.log`);
}

export function readyDelayFile(directory: string, member: string): string {
  return join(directory, `${member}.ready-delay`);
}
