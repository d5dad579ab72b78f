import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { watchCapacity } from '../../../sandbox/capacity.js';
import { startSandbox } from '../../../sandbox/index.js';
import * as make from '../../../sandbox/manifests.js';
import { findProgram } from '../../../worker/programs/index.js';
import { Unmoor } from '../../unmoor.js';
import { EXIT } from '../exit-codes.js';
import type { Invocation } from '../invocation.js';
import { renderTeardown } from '../render.js';
import { serveConsole } from './console.js';
import { rollBoth } from './roll.js';
import { type Demo, NAMESPACE } from './run.js';
import { unjoinOne } from './unjoin.js';

const APPS = ['api', 'cart', 'checkout', 'mail', 'payments', 'search', 'stock', 'web'];
const UNMANAGED = make.configMap(NAMESPACE, 'made-by-hand');

/** Runs the real CLI on a throw-away fleet, and watches its capacity meanwhile. */
export async function demo(invocation: Invocation): Promise<number> {
  const { flags } = invocation;
  const log = (line: string): void => invocation.terminal.note(line);
  // Whatever server the user has set up, the demo stays off it.
  delete process.env.TEMPORAL_ADDRESS;
  await findProgram('temporal', log);
  log('Starting a throw-away fleet: real API servers, with stand-ins for Karmada and the kubelets.');
  const sandbox = await startSandbox({ members: flags.console ? 3 : 2, readyDelaySeconds: 2, log });
  const stateDir = await mkdtemp(path.join(tmpdir(), 'unmoor-demo-'));
  try {
    return await (flags.console ? serveConsole : perform)({ ...invocation, sandbox, stateDir });
  } finally {
    // As the last user of the folder, this stops a server that an interrupted run has left.
    const lastUser = new Unmoor({ stateDir });
    await lastUser.location().finally(() => lastUser.close());
    await sandbox.stop();
    await rm(stateDir, { recursive: true, force: true });
  }
}

async function perform(given: Demo): Promise<number> {
  const { terminal, flags, sandbox } = given;
  const { hub, members } = sandbox;
  const [first] = members;
  if (!first) throw new Error('The sandbox has no member.');
  const apps = APPS.map((name) => make.deployment(NAMESPACE, name, { configMap: 'settings' }));
  const policy = make.propagationPolicy(NAMESPACE, 'apps', apps, { propagateDeps: true });
  for (const object of [make.namespace(NAMESPACE), make.configMap(NAMESPACE, 'settings'), ...apps, policy]) {
    await hub.api.create(object);
  }
  const desired = Object.fromEntries(APPS.map((name) => [name, 2]));
  const capacity = await watchCapacity(
    members.map(({ api }) => api),
    NAMESPACE,
    desired,
  );
  await first.api.create(UNMANAGED);
  terminal.note(
    `${APPS.length} Deployments are ready, with a replica on each member. ${first.name} also has a ConfigMap of its own.`,
  );

  const teardown = await (flags.roll ? rollBoth(given) : unjoinOne(given, first.name));
  const short = await capacity.stop();
  const intact = (await first.api.get({ ...UNMANAGED, ...UNMANAGED.metadata })) !== undefined;
  terminal.note('');
  terminal.result(teardown, renderTeardown(teardown, false));
  terminal.note(
    '',
    `Workloads that fell below their desired ready replicas at any time: ${short.length} of ${APPS.length}.`,
    `The ConfigMap that the hub never managed is ${intact ? 'intact' : 'GONE'}.`,
  );
  return short.length === 0 && intact ? EXIT.ok : EXIT.failed;
}
