// How other processes give orders to a running sandbox: one request each, over a socket in its folder.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { messageOf } from '../model/refusal.js';

export interface Orders {
  kill(member: string): Promise<void> | void;
  revive(member: string): Promise<void>;
  /** Kills the hub's API server and controller manager, and starts them again on the same data. */
  restartHub(): Promise<void>;
  /** Karmada only: the Cluster's status stays as it is, Ready included, until the member is revived. */
  freezeStatus(member: string): Promise<void> | void;
  /** KubeFleet only: runs the agent of the MemberCluster `name` on the API server of `member`. */
  startAgent(name: string, member: string): Promise<void>;
  stopAgent(name: string): Promise<void>;
  /** KubeFleet only: stops every agent but those named. */
  stopOtherAgents(...names: string[]): Promise<void>;
}

const socketFile = (directory: string): string => join(directory, 'control.sock');

export async function takeOrders(directory: string, orders: Partial<Orders>): Promise<void> {
  async function obey(request: string): Promise<void> {
    const [name, ...args] = JSON.parse(request) as [keyof Orders, string, string];
    if (!orders[name]) throw new Error(`This sandbox cannot ${name}.`);
    await (orders[name] as (...args: string[]) => unknown)(...args);
  }
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    let request = '';
    socket.on('error', () => undefined);
    socket.on('data', (chunk) => (request += chunk.toString()));
    socket.on('end', () => {
      obey(request).then(
        () => socket.end('done'),
        (error: unknown) => socket.end(messageOf(error)),
      );
    });
  });
  await once(server.listen(socketFile(directory)), 'listening');
}

export async function order<Name extends keyof Orders>(
  directory: string,
  name: Name,
  ...args: Parameters<Orders[Name]>
): Promise<void> {
  let reply = '';
  for await (const chunk of connect(socketFile(directory)).end(JSON.stringify([name, ...args]))) reply += String(chunk);
  if (reply !== 'done') throw new Error(reply || 'The sandbox ended before it answered.');
}
