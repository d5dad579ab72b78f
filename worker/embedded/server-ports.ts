import { z } from 'zod';
import { Refusal } from '../../model/refusal.js';
import { freePorts, isPortFree, LOOPBACK } from '../ports.js';
import { readJsonFile, writeJsonFile } from './json-file.js';
import type { Layout } from './layout.js';

const Port = z.int().min(1).max(65_535);
const ServerPorts = z.object({ grpc: Port, ui: Port, http: Port, metrics: Port });
export type ServerPorts = z.infer<typeof ServerPorts>;

export function recordedPorts(layout: Layout): Promise<ServerPorts | undefined> {
  return readJsonFile(layout.portsFile, ServerPorts);
}

/** Picks and records ports for the next start: the last ones where free, so that links to the UI keep working. */
export async function choosePorts(layout: Layout, requiredGrpcPort?: number): Promise<ServerPorts> {
  if (requiredGrpcPort && !(await isPortFree(requiredGrpcPort))) {
    throw new Refusal(
      'PortTaken',
      `The embedded Temporal server must come back on ${LOOPBACK}:${requiredGrpcPort}, where running unmoor ` +
        'processes expect it, but another program has that port. Stop that program, or those unmoor processes.',
    );
  }
  const last = await recordedPorts(layout);
  const keepOrReplace = async (port?: number): Promise<number | undefined> =>
    port && (await isPortFree(port)) ? port : (await freePorts(1))[0];
  const ports = ServerPorts.parse({
    grpc: requiredGrpcPort ?? (await keepOrReplace(last?.grpc)),
    ui: await keepOrReplace(last?.ui),
    http: await keepOrReplace(last?.http),
    metrics: await keepOrReplace(last?.metrics),
  });
  await writeJsonFile(layout.portsFile, ports);
  return ports;
}
