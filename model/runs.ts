// An id is used again by each drain of a cluster, and by whatever is repeated after it has ended.

export function stampOf(startedAt: string): string {
  return new Date(startedAt).toISOString().replace(/[-:.]/g, '');
}

/** Names one teardown for good. The id alone names the latest that has it. */
export function runOf({ id, startedAt }: { id: string; startedAt: string }): string {
  return `${id}~${stampOf(startedAt)}`;
}

export function splitRun(idOrRun: string): { id: string; stamp?: string } {
  const [, id, stamp] = /^(.+)~(\d{8}T\d{9}Z)$/.exec(idOrRun) ?? [];
  return id ? { id, stamp } : { id: idOrRun };
}
