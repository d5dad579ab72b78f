import { closeSync, openSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { tryLock } from 'fs-native-extensions';

/**
 * A kernel lock on a file. It ends the moment its last holder does, however that dies, so it is never stale and
 * needs no pid or timer. A child that inherits `fd` holds it too. Lock files must never be deleted.
 */
export interface FileLock {
  readonly fd: number;
  release(): void;
}

const RETRY_MS = 20;

export function tryFileLock(path: string, mode: 'exclusive' | 'shared' = 'exclusive'): FileLock | undefined {
  const fd = openSync(path, 'a+', 0o600);
  let held = false;
  try {
    held = tryLock(fd, { shared: mode === 'shared' });
  } finally {
    if (!held) closeSync(fd);
  }
  if (!held) return undefined;
  return {
    fd,
    release() {
      if (held) closeSync(fd);
      held = false;
    },
  };
}

export function isLocked(path: string): boolean {
  const lock = tryFileLock(path);
  lock?.release();
  return !lock;
}

/** Runs `work` alone. `onLongWait` is called once if somebody else keeps the lock for several seconds. */
export async function withFileLock<T>(
  path: string,
  work: (lock: FileLock) => Promise<T>,
  onLongWait: () => void = () => {},
): Promise<T> {
  // Polled, because a blocking wait would occupy one of the few threads that the holder's own file I/O needs.
  for (let attempt = 1; ; attempt++) {
    const lock = tryFileLock(path);
    if (lock) return work(lock).finally(() => lock.release());
    if (attempt * RETRY_MS === 5000) onLongWait();
    await sleep(RETRY_MS);
  }
}
