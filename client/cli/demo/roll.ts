import { POD } from '../../../kube/objects.js';
import type { Teardown } from '../../../model/teardown.js';
import { EXIT } from '../exit-codes.js';
import { type Demo, NAMESPACE, resultOf, run } from './run.js';

/** At each maintenance gate, the drained member's control plane is stopped and started again. */
export async function rollBoth(demo: Demo): Promise<Teardown> {
  const { terminal, sandbox } = demo;
  const { hub, members } = sandbox;
  const command = ['roll', ...members.map(({ name }) => name), '--yes'];
  let roll = await resultOf(run(demo, command, ['--kubeconfig', hub.kubeconfig]), EXIT.open);
  for (const member of members) {
    const pods = await member.api.list(POD, { namespace: NAMESPACE });
    terminal.note('', `${member.name} has ${pods.length} Pods left. Restarting its control plane.`);
    await sandbox.kill(member.name);
    await sandbox.revive(member.name);
    roll = await resultOf(run(demo, ['approve', roll.id]), member === members.at(-1) ? EXIT.ok : EXIT.open);
  }
  return roll;
}
