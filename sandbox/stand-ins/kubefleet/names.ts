import { createHash } from 'node:crypto';

export const SYSTEM_NAMESPACE = 'fleet-system';
export const MEMBER_AGENT = 'MemberAgent';

export const memberNamespace = (member: string): string => `fleet-member-${member}`;
export const memberRole = (member: string): string => `fleet-role-${member}`;
export const memberRoleBinding = (member: string): string => `fleet-rolebinding-${member}`;
export const agentAccount = (member: string): string => `agent-${member}`;

export const memberOfNamespace = (namespace = ''): string | undefined => /^fleet-member-(.+)/.exec(namespace)?.[1];
export const isReserved = (namespace = ''): boolean => /^(fleet|kube)-/.test(namespace);

export const hashOf = (value: unknown): string =>
  createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 8);
