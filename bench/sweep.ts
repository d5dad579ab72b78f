// Sweeps a healthy hub of 1,000 Works and then of 10,000, each in a process of its own: node dist/bench/sweep.js
import { subscribe } from 'node:diagnostics_channel';
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import pLimit from 'p-limit';
import { Unmoor } from '../client/index.js';
import type { SandboxCluster } from '../sandbox/clients.js';
import { HUB } from '../sandbox/layout.js';
import * as make from '../sandbox/manifests.js';
import { installKarmada } from '../sandbox/stand-ins/karmada/install.js';
import { BINDING, CLUSTER, WORK } from '../sandbox/stand-ins/karmada/kinds.js';
import * as marks from '../sandbox/stand-ins/karmada/marks.js';
import { executionNamespace, workName } from '../sandbox/stand-ins/karmada/names.js';
import { keepHeapTight } from '../worker/memory.js';
import { inOwnProcess, type Rig, runBenchmark, startServers } from './rig.js';

const [SMALL, LARGE, RUNS] = [1000, 10_000, 3];
const LIMITS = { mebibytes: 400, ratio: 12, moreRequestsPerWork: 0.02 };
const [MEMBER, SHOP] = ['member1', 'shop'];
const SPACE = executionNamespace(MEMBER);
/** `list` is `unmoor sweep`; `delete` is `unmoor sweep --delete`, with its worker in the process. */
const MODES = ['list', 'delete'] as const;

interface Measurement {
  seconds: number;
  requests: number;
  mebibytes: number;
  orphans: number;
  unchecked: number;
}

async function measureHere(mode: string, kubeconfig: string, stateDir: string): Promise<Measurement> {
  keepHeapTight();
  const unmoor = new Unmoor({ stateDir });
  const input = { kubeconfig, minAgeMs: 0 };
  if (mode === 'delete') await unmoor.work();
  let [requests, orphans, unchecked] = [0, NaN, NaN];
  subscribe('http.client.request.start', () => (requests += 1));
  const began = performance.now();
  if (mode === 'list') {
    const report = await unmoor.findOrphans(input);
    [orphans, unchecked] = [report.orphans.length, report.unchecked.length];
  } else {
    for await (const { teardown, awaitsAnswer } of unmoor.watch((await unmoor.sweep(input)).id)) {
      [orphans, unchecked] = [teardown.orphans?.length ?? NaN, teardown.receipt.warnings.length];
      if (awaitsAnswer) break;
    }
  }
  const seconds = (performance.now() - began) / 1000;
  await unmoor.close();
  return { seconds, requests, mebibytes: process.resourceUsage().maxRSS / 1024, orphans, unchecked };
}

function measure(mode: string, hub: SandboxCluster, directory: string): Promise<Measurement> {
  return inOwnProcess(import.meta.url, mode, hub.kubeconfig, path.join(directory, 'state'));
}

async function join({ api }: SandboxCluster, member: SandboxCluster): Promise<void> {
  await installKarmada(api, false);
  await api.create(make.namespace(SPACE));
  type Config = { clusters: [{ cluster: Record<string, string> }]; users: [{ user: { token: string } }] };
  const { clusters, users } = JSON.parse(await readFile(member.kubeconfig, 'utf8')) as Config;
  const secretRef = { namespace: SHOP, name: MEMBER };
  const data = { token: btoa(users[0].user.token), caBundle: clusters[0].cluster['certificate-authority-data'] };
  await api.create({ apiVersion: 'v1', kind: 'Secret', metadata: secretRef, data });
  const spec = {
    syncMode: 'Push',
    id: await member.api.identity(),
    apiEndpoint: member.api.transport.server,
    secretRef,
  };
  await api.create({ ...CLUSTER, metadata: { name: MEMBER }, spec });
  await api.patch(
    { ...CLUSTER, name: MEMBER },
    { status: { conditions: [{ type: 'Ready', status: 'True' }] } },
    'status',
  );
}

/** A Deployment as Karmada propagates it: template, binding, Work and the member's copy. */
async function place(hub: SandboxCluster, member: SandboxCluster, name: string, { bound = true } = {}): Promise<void> {
  const template = make.deployment(SHOP, name);
  const labels = { [marks.BINDING_ID]: `id-${name}` };
  const annotations = { [marks.BINDING_NAMESPACE]: SHOP, [marks.BINDING_NAME]: `${name}-deployment` };
  const work = { namespace: SPACE, name: workName(template.kind, name, SHOP) };
  const metadata = {
    ...template.metadata,
    labels: { ...labels, [marks.MANAGED]: 'true' },
    annotations: { ...annotations, [marks.WORK_NAMESPACE]: work.namespace, [marks.WORK_NAME]: work.name },
  };
  const copy = { ...template, metadata };
  await hub.api.create({
    ...WORK,
    metadata: { ...work, labels, annotations },
    spec: { workload: { manifests: [copy] } },
  });
  await member.api.create(copy);
  if (!bound) return;
  const { uid } = (await hub.api.create(template)).metadata;
  const resource = { apiVersion: template.apiVersion, kind: template.kind, namespace: SHOP, name, uid };
  const spec = { resource, replicas: 2, clusters: [{ name: MEMBER, replicas: 2 }] };
  await hub.api.create({ ...BINDING, metadata: { namespace: SHOP, name: `${name}-deployment`, labels }, spec });
}

async function benchmark(rig: Rig): Promise<string[]> {
  const { directory } = rig;
  const [hub, member] = await startServers(rig, [HUB, MEMBER]);
  if (!hub || !member) return ['no server started'];
  for (const { api } of [hub, member]) await api.create(make.namespace(SHOP));
  await join(hub, member);
  const rows: (Measurement & { mode: string; works: number })[] = [];
  for (const [from, works] of [
    [0, SMALL],
    [SMALL, LARGE],
  ] as const) {
    const indexes = Array.from({ length: works - from }, (_, index) => from + index);
    await pLimit(8).map(indexes, (index) => place(hub, member, `app-${index}`));
    for (const mode of MODES) {
      const runs: Measurement[] = [];
      while (runs.length < RUNS) runs.push(await measure(mode, hub, directory));
      const worst = (figure: keyof Measurement): number => Math.max(...runs.map((run) => run[figure]));
      const seconds = runs.map((run) => run.seconds).sort((a, b) => a - b)[Math.floor(RUNS / 2)] ?? NaN;
      rows.push({
        mode,
        works,
        seconds: +seconds.toFixed(2),
        requests: worst('requests'),
        mebibytes: Math.round(worst('mebibytes')),
        orphans: worst('orphans'),
        unchecked: worst('unchecked'),
      });
    }
  }
  console.table(rows);
  // A sweep that looked at nothing would be fast too.
  await place(hub, member, 'orphan', { bound: false });
  const { orphans: planted } = await measure('list', hub, directory);
  for (const { api } of [hub, member]) api.close();

  const misses = MODES.flatMap((mode) => {
    const [small, large] = rows.filter((row) => row.mode === mode);
    if (!small || !large) return [`${mode} was not measured`];
    const ratio = large.seconds / small.seconds;
    console.log(`${mode}: ${LARGE} Works take ${ratio.toFixed(1)} times as long as ${SMALL}`);
    return [
      ratio > LIMITS.ratio && `${mode} takes more than ${LIMITS.ratio} times as long`,
      large.mebibytes > LIMITS.mebibytes && `${mode} takes more than ${LIMITS.mebibytes} MiB`,
      (large.requests - small.requests) / (LARGE - SMALL) > LIMITS.moreRequestsPerWork &&
        `${mode} makes requests per object`,
      small.orphans + large.orphans + small.unchecked + large.unchecked !== 0 && `${mode} did not find the hub healthy`,
    ];
  });
  return [...misses, planted !== 1 && `one planted orphan gave ${planted}`].filter((miss) => miss !== false);
}

const [mode, kubeconfig, stateDir] = process.argv.slice(2);
if (mode && kubeconfig && stateDir) console.log(JSON.stringify(await measureHere(mode, kubeconfig, stateDir)));
else await runBenchmark(benchmark);
