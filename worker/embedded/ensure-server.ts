import { readFile } from 'node:fs/promises';
import { Refusal } from '../../model/refusal.js';
import { findProgram } from '../programs/index.js';
import { createDatabase, readDatabaseRecord } from './database.js';
import type { Layout } from './layout.js';
import { registerNamespace, servesNamespace } from './namespace.js';
import { serverArguments, serverEnvironment } from './server-command.js';
import { choosePorts, recordedPorts, type ServerPorts } from './server-ports.js';
import { isServerRunning, spawnServer, stopServer } from './server-process.js';
import { checkServerVersion, serverVersionOf } from './server-version.js';

export interface ServerSetup {
  layout: Layout;
  env: NodeJS.ProcessEnv;
  log: (line: string) => void;
}

// A port can be taken between our check and the server's bind.
const START_ATTEMPTS = 3;
const HUNG_AFTER_MS = 20_000;

/** Call under the control lock. Makes a serving server out of whatever a crash left behind. */
export async function ensureServer(setup: ServerSetup, requiredGrpcPort?: number): Promise<ServerPorts> {
  const { layout, env, log } = setup;
  const existing = await readDatabaseRecord(layout);
  const ports = await recordedPorts(layout);
  if (existing && ports && (await servesNamespace(layout, ports.grpc, existing.namespaceId, HUNG_AFTER_MS)))
    return ports;
  await stopServer(layout);

  const program = await findProgram('temporal', log, env);
  const serverEnv = serverEnvironment(env);
  const serverVersion = await serverVersionOf(program, serverEnv);
  if (existing) checkServerVersion(program, serverVersion, existing.serverVersion);

  const start = async <T>(database: string, ready: (ports: ServerPorts) => Promise<T | undefined>): Promise<T> => {
    const chosen = await choosePorts(layout, requiredGrpcPort);
    await spawnServer(layout, [program, ...serverArguments(layout, database, chosen)], serverEnv);
    const result = await ready(chosen);
    if (result !== undefined && isServerRunning(layout)) return result;
    await stopServer(layout);
    throw await StartFailure.fromLog(layout);
  };

  const { namespaceId } =
    existing ??
    (await retryFailedStart(() =>
      createDatabase(layout, async (database) => {
        const namespaceId = await start(database, ({ grpc }) => registerNamespace(layout, grpc));
        await stopServer(layout);
        return { serverVersion, namespaceId };
      }),
    ));
  return retryFailedStart(() =>
    start(layout.database, async (chosen) =>
      (await servesNamespace(layout, chosen.grpc, namespaceId)) ? chosen : undefined,
    ),
  );
}

async function retryFailedStart<T>(start: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await start();
    } catch (error) {
      if (!(error instanceof StartFailure) || attempt === START_ATTEMPTS) throw error;
    }
  }
}

class StartFailure extends Refusal {
  static async fromLog(layout: Layout): Promise<StartFailure> {
    const lastWords = (await readFile(layout.logFile, 'utf8')).trim().slice(-600) || 'It logged nothing.';
    return new StartFailure(
      'TemporalStartFailed',
      `The embedded Temporal server did not start: ${lastWords}\n` +
        `See ${layout.logFile}, or use another state folder with --state-dir.`,
    );
  }
}
