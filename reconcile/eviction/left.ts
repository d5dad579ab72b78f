// Which objects a drain leaves in the member. Unlike what an unjoin keeps, they stay the hub's.
import type { Left } from '../../model/lists.js';
import { addressOnHub, describe, groupKind, type Reference, toReference } from '../../model/reference.js';
import { isCustom, isVolume, roleOf } from '../../model/roles.js';
import type { Companions } from '../adapter/facts.js';
import { type Manifest, operatorAccounts } from '../adapter/manifest.js';
import { backendsOf, isEntrance } from './backends.js';
import { isWorkload } from './choice.js';
import { Needs } from './needs.js';

/** Nothing says whose it is, so any program of its namespace may read it. */
export function isUntied(manifest: Manifest): boolean {
  const { object, podSelector, attachedTo } = manifest;
  return roleOf(object) === 'support' && !isVolume(object) && !podSelector && !attachedTo && !isEntrance(manifest);
}

/** The chosen, and all that they need, directly or not. */
export function withNeeds(chosen: Left[], manifests: Manifest[], companionsOf: Companions): Left[] {
  const byKey = new Map(manifests.map((manifest) => [addressOnHub(manifest.object), manifest]));
  const [needs, operatorsOf] = [new Needs(manifests), operatorsAmong(manifests)];
  const attached = manifests.filter(({ attachedTo }) => attachedTo);
  const left = new Map(chosen.map((it) => [addressOnHub(it), it]));
  const roots = new Map(left);
  for (const [key, item] of left) {
    const manifest = byKey.get(key);
    const own = manifest
      ? [
          ...needs.of(manifest),
          ...operatorsOf(item),
          ...attached.filter(({ attachedTo }) => attachedTo?.includes(key)),
          // An address is left for the sake of what answers there.
          ...(item.chosen ? backendsOf(manifest, manifests) : []),
        ]
      : [];
    const root = roots.get(key) ?? item;
    for (const object of [...own.map((it) => it.object), ...companionsOf(item)].filter(
      (it) => !left.has(addressOnHub(it)),
    )) {
      const reference = toReference({ ...object, uid: undefined, cluster: item.cluster });
      left.set(addressOnHub(object), {
        ...reference,
        reason: `left with ${describe({ ...root, cluster: undefined })}`,
      });
      roots.set(addressOnHub(object), root);
    }
  }

  const movers = manifests.filter(({ object }) => isWorkload(object) && !left.has(addressOnHub(object)));
  const operators = [...new Set(movers.flatMap(({ object }) => operatorsOf(object)))];
  const needed = new Set([
    ...needs.closureOf([...movers, ...operators]).keys(),
    ...operators.map((it) => addressOnHub(it.object)),
  ]);
  const namespaces = new Set(movers.map(({ object }) => object.namespace));
  const isShared = (key: string, manifest = byKey.get(key)): boolean =>
    needed.has(key) || (!!manifest && isUntied(manifest) && namespaces.has(manifest.object.namespace));
  return [...left].map(([key, item]) => ({ ...item, shared: (!item.chosen && isShared(key)) || undefined }));
}

/** Gives the workloads that may look after a custom resource. */
function operatorsAmong(manifests: Manifest[]): (object: Reference) => Manifest[] {
  const builtIn = manifests.filter(({ object }) => !isCustom(object));
  const byKind = new Map<string, Manifest[]>();
  return (object) => {
    if (isCustom(object) && !byKind.has(groupKind(object))) {
      const accounts = operatorAccounts(builtIn, [object]);
      byKind.set(
        groupKind(object),
        builtIn.filter(({ account = '' }) => accounts.has(account)),
      );
    }
    return byKind.get(groupKind(object)) ?? [];
  };
}
