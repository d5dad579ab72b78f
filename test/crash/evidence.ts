// What a run left behind, read from the API servers and not from unmoor.
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import type { Teardown } from '../../client/index.js';
import { auditLogFile } from '../../sandbox/layout.js';
import type { TestCluster } from '../support/fleet-backend.js';
import { scrub } from './naming.js';

const KINDS =
  /^(Namespace|ConfigMap|Secret|ServiceAccount|Deployment|ReplicaSet|Pod|(Cluster)?Role(Binding)?|(Member)?Cluster|(Applied)?Work|(Cluster)?Resource(Binding|Placement(Eviction)?))$/;

/** Earlier runs' namespaces may still be terminating. */
const isOfAnotherRun = (line: string, namespace: string) =>
  line.match(/\bt-[0-9a-z]{8}\b/g)?.some((it) => it !== namespace);

/** A line for each object, with all that a teardown might change in it. */
export async function stateOf(clusters: TestCluster[], namespace: string): Promise<string[]> {
  const linesOf = async ({ name, api }: TestCluster) => {
    const kinds = (await api.discovery.catalogue()).resources.filter(({ kind }) => KINDS.test(kind));
    const lists = kinds.map((kind) => api.list(kind, { metadataOnly: /Role/.test(kind.kind) }));
    return (await Promise.all(lists)).flat().map((object) => `${name} ${describe(object)}`);
  };
  const lines = (await Promise.all(clusters.map(linesOf))).flat();
  return lines
    .filter((line) => !isOfAnotherRun(line, namespace))
    .map(scrub)
    .sort();
}

function describe({ kind, metadata, spec = {}, status = {} }: any): string {
  const some = (list?: unknown[]) => (list?.length ? list : undefined);
  const facts = {
    terminating: metadata.deletionTimestamp ? true : undefined,
    finalizers: some(metadata.finalizers.toSorted()),
    marks: some(Object.keys({ ...metadata.labels, ...metadata.annotations }).filter((key) => /unmoor/.test(key))),
    replicas: spec.replicas,
    ready: status.readyReplicas,
    taints: some(spec.taints?.map(({ key }) => key)),
    clusters: some(spec.clusters?.map(({ name, replicas }) => `${name}=${replicas}`).sort()) ?? spec.targetCluster,
    evictions: some(spec.gracefulEvictionTasks?.map(({ fromCluster }) => fromCluster)),
    suspension: spec.suspension,
    preserved: spec.preserveResourcesOnDeletion || undefined,
    policy: spec.policy,
  };
  return `${kind} ${metadata.namespace ?? ''}/${metadata.name} ${JSON.stringify(facts)}`;
}

/** A line for each thing that the teardowns say of themselves. */
export function receiptOf(teardowns: Teardown[], namespace: string): string[] {
  const linesOf = ({ kind, state, failure, steps, blockers, receipt }: Teardown) => {
    const parts = Object.entries({ state, failure, steps: steps.map((it) => `${it.name} ${it.state}`), blockers });
    const approvals = receipt.approvals.flatMap(({ gate, objects }) => [
      gate,
      ...objects.map((it) => ({ gate, ...it })),
    ]);
    return [...parts, ...Object.entries({ ...receipt, approvals })].flatMap(([part, value]) =>
      [value].flat().map((item) => `${kind} ${part} ${JSON.stringify(item, withSortedKeys)}`),
    );
  };
  return teardowns
    .flatMap(linesOf)
    .filter((line) => !isOfAnotherRun(line, namespace))
    .map(scrub)
    .sort();
}

const withSortedKeys = (_key: string, value: unknown) =>
  value && typeof value === 'object' && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).sort())
    : value;

export const UNSEEN_WRITE = 'past the proxy:';

/** Asking a KubeFleet agent for a heartbeat is undone by the hub, and is repeated whenever the last one is stale. */
export const isPrompt = (method: string, path: string) =>
  /^patch$/i.test(method) && path.includes('/internalmemberclusters/');

/** Has Karmada look at a dead member's Work at once, so it is made only if Karmada has not been quicker. */
const isNudge = (write: string) => write.endsWith(' spec.suspendDispatching=true');

/** Notes where the audit logs end. The function returned lists the writes of unmoor's that have succeeded since, in order. */
export async function followAuditLogs(clusters: TestCluster[], names: Map<string, string>) {
  const files = clusters.map(({ name, kubeconfig }) => auditLogFile(path.dirname(kubeconfig), name));
  const starts = await Promise.all(files.map(async (file) => (await stat(file)).size));
  return async (): Promise<string[]> => {
    const logs = await Promise.all(files.map((file, index) => text(createReadStream(file, { start: starts[index] }))));
    return logs
      .flatMap((log) => log.split('\n').slice(0, -1))
      .filter((line) => line.startsWith('{"kind":"Event"') && line.includes('"userAgent":"unmoor/'))
      .map((line) => JSON.parse(line))
      .filter(({ responseStatus, requestURI }) => responseStatus?.code < 300 && !requestURI.includes('dryRun'))
      .filter(({ verb, requestURI }) => !isPrompt(verb, requestURI))
      .sort((a, b) => a.requestReceivedTimestamp.localeCompare(b.requestReceivedTimestamp))
      .map(({ auditID, verb, requestURI }) => names.get(auditID) ?? `${UNSEEN_WRITE} ${verb} ${requestURI}`)
      .filter((name) => !isNudge(name));
  };
}
