import { NAMESPACE } from '../../kube/objects.js';
import { addressOf, groupKind, groupOf, type Reference } from '../../model/reference.js';
import { selects } from '../../model/selector.js';
import type { Manifest } from '../adapter/manifest.js';

/** What each of the objects in a member needs of the others. */
export class Needs {
  private readonly byAddress: Map<string, Manifest>;
  /** Those that are needed without being named, by namespace. Role bindings and CRDs are under ''. */
  private readonly unnamed = new Map<string, Manifest[]>();

  /** `known` has what the hub itself knows an object to need, by address. */
  constructor(
    manifests: Manifest[],
    private readonly known = new Map<string, string[]>(),
  ) {
    this.byAddress = new Map(manifests.map((manifest) => [addressOf(manifest.object), manifest]));
    for (const manifest of manifests) {
      const { object, binds, defines, podSelector } = manifest;
      if (!binds && !defines && !podSelector && object.kind !== 'PersistentVolumeClaim') continue;
      const scope = binds ? '' : (object.namespace ?? '');
      const siblings = this.unnamed.get(scope) ?? [];
      this.unnamed.set(scope, siblings);
      siblings.push(manifest);
    }
  }

  /** All that the roots need, directly or not, each by its address with the first root that does. */
  closureOf(roots: Manifest[]): Map<string, Reference> {
    const needed = new Map<string, Reference>();
    for (const root of roots) {
      const queue = [root];
      for (const manifest of queue) {
        for (const need of this.of(manifest)) {
          if (needed.has(addressOf(need.object))) continue;
          needed.set(addressOf(need.object), root.object);
          queue.push(need);
        }
      }
    }
    return needed;
  }

  /** What it needs directly. */
  of({ object, names, account, podLabels, binds, claimPrefixes = [] }: Manifest): Manifest[] {
    const { namespace } = object;
    const addresses = [
      ...names,
      ...(this.known.get(addressOf(object)) ?? []),
      ...(binds ? [binds.role] : []),
      ...(namespace ? [addressOf({ ...NAMESPACE, name: namespace })] : []),
      ...(account ? [`//ServiceAccount/${account}`] : []),
    ];
    const isNeeded = (other: Manifest): boolean =>
      (!!account && other.binds?.accounts.includes(account) === true) ||
      (!!podLabels && !!other.podSelector && selects(other.podSelector, podLabels)) ||
      other.defines === groupKind(object) ||
      (other.object.kind === 'PersistentVolumeClaim' && claimPrefixes.some((it) => other.object.name.startsWith(it)));
    const mayNeed = account !== undefined || groupOf(object).includes('.');
    const candidates = mayNeed ? [...new Set(['', namespace ?? ''])].flatMap((it) => this.unnamed.get(it) ?? []) : [];
    return [...addresses.flatMap((address) => this.byAddress.get(address) ?? []), ...candidates.filter(isNeeded)];
  }
}
