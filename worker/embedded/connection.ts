import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '@temporalio/client';
import { LOOPBACK } from '../ports.js';
import type { Layout } from './layout.js';
import { isServerRunning } from './server-process.js';

export const NAMESPACE = 'unmoor';

export const LOOPBACK_CHANNEL = {
  // grpc-js would send even loopback calls to the proxy in https_proxy.
  'grpc.enable_http_proxy': 0,
  'grpc.initial_reconnect_backoff_ms': 100,
  'grpc.max_reconnect_backoff_ms': 500,
};

const START_TIMEOUT_MS = 60_000;
const CALL_TIMEOUT_MS = 5000;

/** Repeats `call` until it gives an answer. Undefined if the server ends, or stays silent, first. */
export async function askStartingServer<T>(
  layout: Layout,
  port: number,
  call: (service: Connection['workflowService'], connection: Connection) => Promise<T | undefined>,
  timeoutMs: number = START_TIMEOUT_MS,
): Promise<T | undefined> {
  const deadline = performance.now() + timeoutMs;
  const connection = Connection.lazy({
    address: `${LOOPBACK}:${port}`,
    channelArgs: LOOPBACK_CHANNEL,
    interceptors: [],
  });
  try {
    while (isServerRunning(layout) && performance.now() < deadline) {
      // Dialling a closed port would put gRPC into its back-off.
      if (await isListening(port)) {
        const answer = await connection
          .withDeadline(Date.now() + CALL_TIMEOUT_MS, () => call(connection.workflowService, connection))
          .catch(() => undefined);
        if (answer !== undefined) return answer;
      }
      await sleep(25);
    }
    return undefined;
  } finally {
    await connection.close();
  }
}

async function isListening(port: number): Promise<boolean> {
  const socket = connect({ host: LOOPBACK, port });
  try {
    await once(socket, 'connect', { signal: AbortSignal.timeout(CALL_TIMEOUT_MS) });
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}
