import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import path from 'node:path';
import { plantEstate } from '../../../sandbox/estate.js';
import { startServer } from '../../api/serve.js';
import { SignInLinks } from '../../api/sign-in/links.js';
import { Unmoor } from '../../unmoor.js';
import { EXIT } from '../exit-codes.js';
import type { Demo } from './run.js';

/** Serves the console until Ctrl-C, with a drain that is on its way to the outage gate. */
export async function serveConsole({ terminal, sandbox, stateDir, signal }: Demo): Promise<number> {
  await plantEstate(sandbox);
  const config = path.join(stateDir, 'unmoor.yaml');
  const demo = { kubeconfig: sandbox.hub.kubeconfig, protect: ['tier=core'], approvals: { twoPerson: true } };
  await writeFile(config, JSON.stringify({ hubs: { demo } }));
  const [links, hub] = [new SignInLinks(), { config, hub: 'demo' }];
  const server = await startServer({
    config,
    stateDir,
    log: terminal.log,
    listen: '127.0.0.1:0',
    local: { links, locations: [hub] },
  });
  const unmoor = new Unmoor({ stateDir, worker: false });
  try {
    const { id } = await unmoor.drain({ ...hub, cluster: 'member1', by: 'requester', reason: 'Kernel patch' });
    for await (const { teardown } of unmoor.watch(id, { signal })) if (teardown.gate) break;
    if (!signal.aborted) await unmoor.approve(id, { gate: 'plan', by: 'approver' });

    // Under two host names, so that one browser can hold both sessions.
    const requester = links.issue(server.url, 'requester', ['request', 'approve'], { reusable: true });
    const approver = links.issue(server.url.replace('127.0.0.1', 'localhost'), 'approver', ['approve'], {
      reusable: true,
    });
    terminal.note(
      '',
      'A drain of member1 has begun, and will ask about its losses. The hub wants a second person to answer.',
      'Also try Why on namespace/legacy, and Orphans. Ctrl-C removes the fleet.',
    );
    terminal.result({ requester, approver }, [`Requester: ${requester}`, `Approver:  ${approver}`]);
    if (!signal.aborted) await Promise.race([server.failed, once(signal, 'abort')]);
    return EXIT.ok;
  } finally {
    await unmoor.close();
    await server.stop();
  }
}
