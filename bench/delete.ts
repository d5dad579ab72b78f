// Plans and deletes a tree of 10,001 objects, beside kubectl: node dist/bench/delete.js [--controller-qps N] [--parents N]
import { execFile } from 'node:child_process';
import { subscribe } from 'node:diagnostics_channel';
import type { ClientRequest } from 'node:http';
import path from 'node:path';
import { parseArgs, promisify } from 'node:util';
import pLimit from 'p-limit';
import { Unmoor } from '../client/index.js';
import type { KubeClient } from '../kube/client.js';
import type { KubeObject } from '../kube/objects.js';
import { startControllerManager } from '../sandbox/control-plane/controller-manager.js';
import { HUB } from '../sandbox/layout.js';
import * as make from '../sandbox/manifests.js';
import { keepHeapTight } from '../worker/memory.js';
import { findProgram } from '../worker/programs/index.js';
import { inOwnProcess, type Rig, runBenchmark, startServers } from './rig.js';

const CHILDREN_EACH = 99;
const LIMITS = { mebibytes: 400, ratio: 1.5, requestsPerObject: 0.01, requestsAnyway: 100 };
const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap' };
const { values: flags, positionals } = parseArgs({
  options: { 'controller-qps': { type: 'string', default: '200' }, parents: { type: 'string', default: '100' } },
  allowPositionals: true,
});

interface Measurement {
  objects: number;
  requests: number;
  /** Lists that were not both paged and metadata-only. */
  wholeLists: number;
  mebibytes: number;
}

async function measureHere(
  mode: string,
  kubeconfig: string,
  namespace: string,
  stateDir: string,
): Promise<Measurement> {
  let [requests, wholeLists, objects] = [0, 0, 0];
  subscribe('http.client.request.start', (message) => {
    const { request } = message as { request: ClientRequest };
    const isLean =
      request.path.includes('limit=') && String(request.getHeader('accept')).includes('PartialObjectMetadataList');
    requests += 1;
    if (/\/configmaps(\?|$)/.test(request.path) && !isLean) wholeLists += 1;
  });
  keepHeapTight();
  const unmoor = new Unmoor({ stateDir });
  const input = { object: 'configmap/root', kubeconfig, namespace };
  if (mode === 'plan') objects = (await unmoor.planDelete(input)).counts['plan.delete'] ?? 0;
  else {
    for await (const { teardown } of unmoor.watch((await unmoor.delete({ ...input, approve: ['plan'] })).id)) {
      objects = teardown.counts['receipt.deleted'] ?? 0;
    }
  }
  await unmoor.close();
  return { objects, requests, wholeLists, mebibytes: Math.round(process.resourceUsage().maxRSS / 1024) };
}

async function plant(api: KubeClient, namespace: string): Promise<number> {
  const create = (name: string, owner?: KubeObject): Promise<KubeObject> => {
    const ownerReferences = owner && [
      { ...CONFIG_MAP, name: owner.metadata.name, uid: owner.metadata.uid, blockOwnerDeletion: true },
    ];
    return api.create({ ...make.configMap(namespace, name), metadata: { namespace, name, ownerReferences } });
  };
  await api.create(make.namespace(namespace));
  const root = await create('root');
  await pLimit(8).map(Array.from({ length: Number(flags.parents) }), async (_, index) => {
    const parent = await create(`parent-${index}`, root);
    for (let child = 0; child < CHILDREN_EACH; child++) await create(`child-${index}-${child}`, parent);
  });
  return (await api.list(CONFIG_MAP, { namespace, metadataOnly: true })).length;
}

async function timed<T extends object>(work: Promise<T>): Promise<T & { seconds: number }> {
  const began = performance.now();
  return { ...(await work), seconds: +((performance.now() - began) / 1000).toFixed(1) };
}

async function benchmark(rig: Rig): Promise<string[]> {
  const [cluster] = await startServers(rig, [HUB]);
  if (!cluster) return ['no server started'];
  const { api, kubeconfig, server } = cluster;
  const controllers = await findProgram('kube-controller-manager', console.error);
  startControllerManager(rig.processes, controllers, rig.directory, server, Number(flags['controller-qps']));
  const left = async (namespace: string): Promise<number> =>
    (await api.list(CONFIG_MAP, { namespace, metadataOnly: true })).length;
  const unmoor = (mode: string): Promise<Measurement & { seconds: number }> =>
    timed(inOwnProcess<Measurement>(import.meta.url, mode, kubeconfig, 'unmoor', path.join(rig.directory, 'state')));

  const size = await plant(api, 'unmoor');
  const [plan, cascade] = [await unmoor('plan'), await unmoor('delete')];
  await plant(api, 'kubectl');
  const command = [
    '--kubeconfig',
    kubeconfig,
    '--cache-dir',
    rig.directory,
    'delete',
    'configmap/root',
    '-n',
    'kubectl',
    '--cascade=foreground',
  ];
  const { seconds } = await timed(promisify(execFile)(await findProgram('kubectl', console.error), command));
  const remaining = (await left('unmoor')) + (await left('kubectl'));
  api.close();

  console.table({
    'unmoor delete --dry-run': plan,
    'unmoor delete --yes': cascade,
    'kubectl delete --cascade=foreground': { objects: size, seconds },
  });
  const ratio = cascade.seconds / seconds;
  console.log(
    `unmoor takes ${ratio.toFixed(2)} times as long as kubectl, whose controller manager has --kube-api-qps ${flags['controller-qps']}`,
  );
  return [
    (plan.objects !== size || cascade.objects !== size || remaining > 0) &&
      'the tree was not planned and deleted whole',
    plan.wholeLists > 0 && 'planning reads whole objects',
    (plan.requests - LIMITS.requestsAnyway) / size > LIMITS.requestsPerObject && 'planning makes requests per object',
    plan.mebibytes > LIMITS.mebibytes && `planning takes more than ${LIMITS.mebibytes} MiB`,
    cascade.mebibytes > LIMITS.mebibytes && `deleting takes more than ${LIMITS.mebibytes} MiB`,
    ratio > LIMITS.ratio && `deleting takes more than ${LIMITS.ratio} times as long as kubectl`,
  ].filter((miss) => miss !== false);
}

const [mode, kubeconfig, namespace, stateDir] = positionals;
if (mode && kubeconfig && namespace && stateDir)
  console.log(JSON.stringify(await measureHere(mode, kubeconfig, namespace, stateDir)));
else await runBenchmark(benchmark);
