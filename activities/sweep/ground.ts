import { configuredMember } from '../configured.js';
import type { KubeconfigLookup } from '../known-clusters.js';
import type { KubeconfigSource } from '../kube/kubeconfig.js';
import type { Ground } from './scene.js';

interface Parts extends Omit<Ground, 'kubeconfigOf'> {
  /** The hub's, with its config's settings. */
  source: KubeconfigSource;
  /** Members that an earlier command was given a kubeconfig for. */
  kubeconfigs?: KubeconfigLookup;
}

export function groundOf({ source, kubeconfigs, ...parts }: Parts): Ground {
  return {
    ...parts,
    protect: source.settings?.protect,
    kubeconfigOf: async ({ metadata: { name, uid } }) =>
      configuredMember(source, name) ?? (await kubeconfigs?.find('members', uid)),
  };
}
