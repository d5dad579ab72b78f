import { groupKind } from '../../../model/reference.js';
import { matchesLabels } from '../runtime/objects.js';
import type { Hub } from './hub.js';
import { kindOf, type Manifest, type Override, type OverrideRule, type Placement } from './kinds.js';

/** What one member gets of the manifests. The trap: a Work that is left with none is available. */
export function overridden(hub: Hub, manifests: Manifest[], placement: Placement, member: string): Manifest[] {
  const labels = hub.member(member)?.metadata.labels ?? {};
  const isForMember = ({ clusterSelector }: OverrideRule): boolean => {
    const terms = clusterSelector && (clusterSelector.clusterSelectorTerms ?? []);
    return (
      !!terms && (terms.length === 0 || terms.some(({ labelSelector = {} }) => matchesLabels(labelSelector, labels)))
    );
  };
  // A namespaced override has the last word.
  const overrides = [...hub.overrides.clusterScoped.all(), ...hub.overrides.namespaced.all()].filter(
    ({ spec }) => (spec.placement?.name ?? placement.metadata.name) === placement.metadata.name,
  );
  return manifests.flatMap((manifest) => {
    const rules = overrides
      .filter((override) => selects(override, manifest))
      .flatMap(({ spec }) => spec.policy.overrideRules.filter(isForMember));
    if (rules.some(({ overrideType }) => overrideType === 'Delete')) return [];
    const patches = rules.flatMap(({ jsonPatchOverrides = [] }) => jsonPatchOverrides);
    return [patches.length > 0 ? patched(manifest, patches) : manifest];
  });
}

function selects({ metadata, spec }: Override, manifest: Manifest): boolean {
  const { namespace, name } = manifest.metadata;
  return (spec.resourceSelectors ?? spec.clusterResourceSelectors ?? []).some((selector) => {
    if (selector.kind === 'Namespace' && selector.name === namespace) return true;
    return (
      groupKind(kindOf(selector)) === groupKind(manifest) && selector.name === name && metadata.namespace === namespace
    );
  });
}

function patched(manifest: Manifest, patches: NonNullable<OverrideRule['jsonPatchOverrides']>): Manifest {
  const result = structuredClone(manifest);
  for (const { op, path, value } of patches) {
    const keys = path
      .split('/')
      .slice(1)
      .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
    const last = keys.pop() ?? '';
    const holder = keys.reduce<Record<string, unknown>>((it, key) => it[key] as Record<string, unknown>, result);
    holder[last] = op === 'remove' ? undefined : value;
  }
  return result;
}
