import { createReadStream, statSync } from 'node:fs';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import type { Resource } from '../../kube/discovery.js';
import { auditLogFile } from '../../sandbox/layout.js';
import type { TestCluster } from './fleet-backend.js';

/** How much of each audit log this jest worker has read. */
const offsets: Map<string, number> = (globalThis as any).auditOffsets;

const logOf = ({ name, kubeconfig }: TestCluster) => auditLogFile(path.dirname(kubeconfig), name);

/** Has the next call give every kind. */
export const forgetWritten = (cluster: TestCluster) => offsets.delete(logOf(cluster));

/** Those of `kinds` that were created or changed since the last call, by the audit log. All of them if that is not known. */
export async function writtenSinceLastAsked(cluster: TestCluster, kinds: Resource[]) {
  const file = logOf(cluster);
  const start = offsets.get(file);
  const { size } = statSync(file);
  offsets.set(file, size);
  // A log that has shrunk was rotated.
  if (start === undefined || start > size) return kinds;
  const lines = await text(createReadStream(file, { start }));
  const writes = lines.matchAll(/"verb":"(?:create|update|patch)".*?"objectRef":\{"resource":"([^"]+)"/g);
  const written = new Set(Array.from(writes, ([, resource]) => resource));
  return kinds.filter((kind) => written.has(kind.name));
}
