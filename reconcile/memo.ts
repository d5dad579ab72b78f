/** Computes a value once for each key, and keeps it as long as its owner lives: a pass, say, or a snapshot. */
export class Memo<T> {
  private values = new WeakMap<object, Map<unknown, T>>();

  get(owner: object, key: unknown, compute: () => T): T {
    const known = this.values.get(owner) ?? new Map<unknown, T>();
    this.values.set(owner, known);
    if (!known.has(key)) known.set(key, compute());
    return known.get(key) as T;
  }

  clear(): void {
    this.values = new WeakMap();
  }
}

/** Something that is too costly to read for every pass. Each teardown's session has its own. */
export class Recent<T> {
  private readonly readings = new WeakMap<object, { at: number; value: T }>();

  async read({ session, now }: { session: object; now: number }, maxAgeMs: number, read: () => Promise<T>): Promise<T> {
    const last = this.readings.get(session);
    if (last && now - last.at < maxAgeMs) return last.value;
    const value = await read();
    this.readings.set(session, { at: now, value });
    return value;
  }
}
