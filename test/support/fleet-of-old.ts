import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { BINDING, CLUSTER_BINDING, WORK } from '../../sandbox/stand-ins/karmada/kinds.js';
import { define } from '../../sandbox/stand-ins/runtime/definitions.js';
import { openSandboxBackend } from './fleet-sandbox.js';
import { type Fleet, fleetOn } from './fleet.js';

const ANYTHING = { 'x-kubernetes-preserve-unknown-fields': true };
const only = (fields: string[], more = {}) => ({
  type: 'object',
  properties: { ...Object.fromEntries(fields.map((field) => [field, ANYTHING])), ...more },
});

const BINDING_SPEC = only(
  [
    ...['resource', 'replicas', 'replicaRequirements', 'placement', 'clusters', 'schedulerName', 'failover'],
    ...['propagateDeps', 'requiredBy', 'conflictResolution', 'gracefulEvictionTasks'],
  ],
  { suspension: only(['dispatching', 'dispatchingOnClusters']) },
);

/** A sandbox whose hub, like Karmada v1.11, prunes `suspension.scheduling` and `preserveResourcesOnDeletion`. */
export async function openFleetOfOld(): Promise<Fleet> {
  const upstreamCrds = await mkdtemp(path.join(tmpdir(), 'unmoor-test-'));
  const definitions: [any, object][] = [
    [define(BINDING, 'resourcebindings', 'Namespaced'), BINDING_SPEC],
    [define(CLUSTER_BINDING, 'clusterresourcebindings', 'Cluster'), BINDING_SPEC],
    [define(WORK, 'works', 'Namespaced'), only(['workload', 'suspendDispatching'])],
  ];
  try {
    for (const [definition, spec] of definitions) {
      const { group, names, versions } = definition.spec;
      versions[0].schema.openAPIV3Schema = only(['status'], { spec });
      await writeFile(path.join(upstreamCrds, `${group}_${names.plural}.yaml`), JSON.stringify(definition));
    }
    return fleetOn(await openSandboxBackend({ upstreamCrds }));
  } finally {
    await rm(upstreamCrds, { recursive: true });
  }
}
