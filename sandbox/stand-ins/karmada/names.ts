import { createHash } from 'node:crypto';

export const CREDENTIALS_NAMESPACE = 'karmada-cluster';
export const IMPERSONATOR = 'karmada-impersonator';
const EXECUTION_PREFIX = 'karmada-es-';

export const executionNamespace = (cluster: string): string => EXECUTION_PREFIX + cluster;
export const clusterOfNamespace = (namespace = ''): string => namespace.slice(EXECUTION_PREFIX.length);
export const joinAccount = (cluster: string): string => `karmada-${cluster}`;
export const joinRole = (cluster: string): string => `karmada-controller-manager:${joinAccount(cluster)}`;

export function isReservedNamespace(name: string): boolean {
  return /^(kube-|karmada-es-|karmada-system$|karmada-cluster$)/.test(name);
}

/** In the ten characters that upstream's hashes use. */
export function shortHash(text: string): string {
  return Array.from(createHash('sha256').update(text).digest().subarray(0, 10), (byte) => '456789bcdf'[byte % 10]).join(
    '',
  );
}

const asObjectName = (text: string): string => text.replaceAll(':', '.').toLowerCase();

export const bindingName = (kind: string, name: string): string => asObjectName(`${name}-${kind}`);

/** The same in every cluster. The hash is not upstream's, so nothing can come to rely on it. */
export function workName(kind: string, name: string, namespace = ''): string {
  return `${asObjectName(name)}-${shortHash(`${namespace}/${name}/${kind}`)}`;
}
