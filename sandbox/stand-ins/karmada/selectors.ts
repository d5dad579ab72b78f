import { matchesLabels } from '../runtime/objects.js';
import type { Resource, ResourceSelector } from './kinds.js';

/** 0 if none selects the template; more, the more specific the best one is. A policy's namespace overrules theirs. */
export function specificity(selectors: ResourceSelector[], template: Resource, policyNamespace?: string): number {
  const { apiVersion, kind, metadata } = template;
  const fits = selectors.map((selector) => {
    const namespace = policyNamespace ?? selector.namespace;
    if (selector.apiVersion !== apiVersion || selector.kind !== kind) return 0;
    if (namespace && namespace !== metadata.namespace) return 0;
    if (selector.name) return selector.name === metadata.name ? 3 : 0;
    if (selector.labelSelector) return matchesLabels(selector.labelSelector, metadata.labels) ? 2 : 0;
    return 1;
  });
  return Math.max(0, ...fits);
}
