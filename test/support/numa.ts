import path from 'node:path';
import { packageRoot } from '../../io/package-root.js';
import { type NumaSwitches, startNuma } from '../../sandbox/stand-ins/numa/index.js';
import { numaDefinitions } from '../../sandbox/stand-ins/numa/install.js';
import { CRD, installDefinitions } from '../../sandbox/stand-ins/runtime/definitions.js';
import { until } from '../../sandbox/until.js';
import { openSandboxBackend } from './fleet-sandbox.js';
import { forceDelete, sweep } from './fleet-sweep.js';
import { type Fleet, fleetOn } from './fleet.js';
import { ANALYSIS_RUNS, realPrograms, startRealNuma } from './numa-real.js';

/** Its `hub` is a plain cluster, the sandbox's member1, on which Numaplane and Numaflow run. */
export interface NumaFleet extends Fleet {
  /** `reset()` turns them off. */
  switches: NumaSwitches;
}

const OFF: NumaSwitches = { neverDrain: false, releaseEarly: false };

/** With the real controllers if the environment names them, else with stand-ins. `stop()` removes them and their CRDs. */
export async function openNuma(): Promise<NumaFleet> {
  const fleet = fleetOn(await openSandboxBackend());
  await fleet.reset();
  const { api } = fleet.member1;
  const programs = realPrograms();
  const upstreamCrds = !process.env.UNMOOR_TEST_OWN_CRDS && path.join(packageRoot, '..', 'shared', 'crds');
  const definitions = [...numaDefinitions(upstreamCrds), ...(programs ? [ANALYSIS_RUNS] : [])];
  await installDefinitions(api, definitions);

  const switches = { ...OFF };
  const stopReal = programs && (await startRealNuma(fleet.member1, programs, switches));
  const stopStandIns = startNuma(api, switches, !!programs);

  return {
    ...fleet,
    real: !!programs,
    hub: fleet.member1,
    switches,
    async reset() {
      Object.assign(switches, OFF);
      await sweep(fleet.member1);
    },
    async stop() {
      await stopStandIns();
      await stopReal?.();
      await sweep(fleet.member1);
      const installed = async () =>
        (await api.list(CRD, { metadataOnly: true })).filter(({ metadata }) =>
          definitions.some((it) => it.metadata.name === metadata.name),
        );
      await Promise.all((await installed()).map((definition) => forceDelete(api, definition)));
      await until('the CRDs to go', async () => (await installed()).length === 0);
      await fleet.stop();
    },
  };
}
