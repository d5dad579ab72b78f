import { writeFile } from 'node:fs/promises';
import path from 'node:path';
import type { Client } from '@temporalio/client';
import type { Orphan, SweepInput } from '../../client/index.js';
import { CLUSTER } from '../../sandbox/stand-ins/karmada/kinds.js';
import { eventually, type Scenario } from './scenario.js';

export const NO_MINIMUM = ['--min-age', '0s'];

/** "Reason Kind/name", sorted. */
export const listed = (orphans: Orphan[]) =>
  orphans.map(({ reason, object }) => `${reason} ${object.kind}/${object.name}`).sort();

export const findOrphans = (s: Scenario<any>, input: SweepInput = {}) =>
  s.unmoor.findOrphans({ kubeconfig: s.hub.kubeconfig, minAgeMs: 0, ...input });

export const startSweep = async (s: Scenario<any>, input: SweepInput = {}) =>
  (await s.unmoor.sweep({ kubeconfig: s.hub.kubeconfig, minAgeMs: 0, ...input })).id;

/** A Karmada cluster that the hub has never reached. */
export const deadCluster = (name: string, labels = {}) => ({
  ...CLUSTER,
  metadata: { name, labels },
  spec: { syncMode: 'Push', id: name },
});

/** Writes a config whose only hub is the scenario's. */
export async function writeConfig(s: Scenario<any>, hub: object) {
  const file = path.join(s.stateDir, 'unmoor.yaml');
  await writeFile(file, JSON.stringify({ hubs: { lab: { kubeconfig: s.hub.kubeconfig, ...hub } } }));
  return file;
}

/** The id by which unmoor's marks name the scenario's Temporal server. */
export async function serverIdOf({ temporal }: Scenario<any>) {
  const { namespace } = temporal.options;
  return (await temporal.workflowService.describeNamespace({ namespace })).namespaceInfo.id;
}

/** Has a schedule take one turn, and returns the id of its sweep once the turn has ended. */
export async function takeTurn(temporal: Client, name: string): Promise<string> {
  const schedule = temporal.schedule.getHandle(`unmoor-sweep-${name}`);
  const before = (await schedule.describe()).info.numActionsTaken;
  await schedule.trigger();
  const { action } = await eventually('the turn to begin', async () => {
    const { numActionsTaken, recentActions } = (await schedule.describe()).info;
    return numActionsTaken > before && recentActions.at(-1);
  });
  return temporal.workflow.getHandle(action.workflow.workflowId, action.workflow.firstExecutionRunId).result();
}
