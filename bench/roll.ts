// Rolls 100 clusters, and measures the roll's history: node dist/bench/roll.js
import { writeFile } from 'node:fs/promises';
import path from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { type Teardown, Unmoor } from '../client/index.js';
import type { SandboxCluster } from '../sandbox/clients.js';
import { HUB } from '../sandbox/layout.js';
import * as make from '../sandbox/manifests.js';
import { installKarmada } from '../sandbox/stand-ins/karmada/install.js';
import { CLUSTER } from '../sandbox/stand-ins/karmada/kinds.js';
import { executionNamespace } from '../sandbox/stand-ins/karmada/names.js';
import { historySizeOf } from './history-size.js';
import { type Rig, runBenchmark, startServers } from './rig.js';

const [CLUSTERS, MOST_EVENTS] = [100, 5000];

/** A Pull member that is only its record on the hub. What a cluster runs is in its drain's history, not in the roll's. */
async function join({ api }: SandboxCluster, name: string): Promise<void> {
  await api.create(make.namespace(executionNamespace(name)));
  await api.create({ ...CLUSTER, metadata: { name, labels: { env: 'bench' } }, spec: { syncMode: 'Pull', id: name } });
  await api.patch({ ...CLUSTER, name }, { status: { conditions: [{ type: 'Ready', status: 'True' }] } }, 'status');
}

async function benchmark(rig: Rig): Promise<string[]> {
  const [hub] = await startServers(rig, [HUB]);
  if (!hub) return ['the hub did not start'];
  await installKarmada(hub.api, false);
  for (let index = 0; index < CLUSTERS; index++) await join(hub, `member${index}`);
  hub.api.close();
  const config = path.join(rig.directory, 'unmoor.yaml');
  const hooks = [{ name: 'upgrade', at: 'drained', run: ['true'] }];
  await writeFile(config, JSON.stringify({ hubs: { bench: { kubeconfig: hub.kubeconfig, hooks } } }));

  const unmoor = new Unmoor({ stateDir: path.join(rig.directory, 'state') });
  try {
    const began = performance.now();
    let roll: Teardown = await unmoor.roll({ config, selector: 'env=bench', approve: ['plan'] });
    for await (const { teardown, awaitsAnswer } of unmoor.watch(roll.id)) {
      roll = teardown;
      if (awaitsAnswer || roll.clusters?.some(({ phase }) => phase === 'failed')) break;
    }
    const seconds = Math.round((performance.now() - began) / 1000);
    const { address, namespace } = await unmoor.location();
    const connection = await Connection.connect({ address });
    const size = await historySizeOf(new Client({ connection, namespace }), roll.id).finally(() => connection.close());
    const done = roll.clusters?.filter(({ phase }) => phase === 'done').length;
    console.table([{ done, seconds, ...size }]);
    return [
      done !== CLUSTERS && `only ${done} clusters are done: ${roll.blockers[0]?.message ?? roll.state}`,
      size.events >= MOST_EVENTS && `a run has ${size.events} events`,
    ].filter((miss) => miss !== false);
  } finally {
    await unmoor.close();
  }
}

delete process.env.TEMPORAL_ADDRESS;
await runBenchmark(benchmark);
