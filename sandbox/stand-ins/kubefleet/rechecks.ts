const [SHORTEST_MS, LONGEST_MS] = [200, 2000];

/** Paces the polling of what has not settled: the longer it has taken, the less likely it is to end just now. */
export class Rechecks {
  private readonly since = new Map<string, number>();

  delayOf(key: string): number {
    const since = this.since.get(key) ?? Date.now();
    this.since.set(key, since);
    return Math.min(Math.max(SHORTEST_MS, (Date.now() - since) / 4), LONGEST_MS);
  }

  forget(key: string): void {
    this.since.delete(key);
  }
}
