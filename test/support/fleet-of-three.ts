import { openCluster } from '../../sandbox/clients.js';
import { kubeconfigFile } from '../../sandbox/layout.js';
import type { TestCluster } from './fleet-backend.js';
import { clearMarks } from './fleet-membership.js';
import { openSandboxBackend } from './fleet-sandbox.js';
import { sweep } from './fleet-sweep.js';
import { type Fleet, fleetOn } from './fleet.js';

/** A sandbox with a third member, which no test may remove or kill. */
export async function openFleetOfThree(): Promise<Fleet & { member3: TestCluster }> {
  const backend = await openSandboxBackend({ members: 3 });
  const fleet = fleetOn(backend);
  const member3 = openCluster('member3', kubeconfigFile(backend.readyDelayDirectory, 'member3'));
  return {
    ...fleet,
    member3,
    async reset() {
      await fleet.reset();
      await sweep(member3);
      await Promise.all([clearMarks(fleet.hub, member3), fleet.setReadyDelay(member3, undefined)]);
    },
    async stop() {
      member3.api.close();
      await fleet.stop();
    },
  };
}
