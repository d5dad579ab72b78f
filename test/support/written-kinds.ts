import { createReadStream, statSync } from 'node:fs';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import type { Resource } from '../../kube/discovery.js';
import { auditLogFile } from '../../sandbox/layout.js';
import type { TestCluster } from './fleet-backend.js';

/** How much of each audit log this jest worker has read. */
const offsets: Map<string, number> = (globalThis as any).auditOffsets;

/** Those of `kinds` that were created or changed since the last call, by the audit log. All of them if that is not known. */
export async function writtenSinceLastAsked({ name, kubeconfig }: TestCluster, kinds: Resource[]) {
  const file = auditLogFile(path.dirname(kubeconfig), name);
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
