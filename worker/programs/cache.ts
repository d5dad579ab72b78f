import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { isAbsolute, join, resolve } from 'node:path';
import { withFileLock } from '../../io/file-lock.js';
import { isExecutable } from '../../io/search-path.js';
import type { Source } from './source.js';

// Written last. A conda environment cannot be built elsewhere and renamed, as its files may hold its path.
const COMPLETE_MARK = '.unmoor-complete';

export class ProgramCache {
  readonly folder: string;

  constructor(env: NodeJS.ProcessEnv) {
    const xdg = env.XDG_CACHE_HOME;
    const cacheHome = xdg && isAbsolute(xdg) ? xdg : join(env.HOME || homedir(), '.cache');
    this.folder = resolve(env.UNMOOR_CACHE_DIR || join(cacheHome, 'unmoor'), 'programs');
  }

  find(name: string, source: Source): string | undefined {
    const path = this.pathOf(name, source);
    return existsSync(join(this.folder, source.cacheKey, COMPLETE_MARK)) && isExecutable(path) ? path : undefined;
  }

  async install(name: string, source: Source, log: (line: string) => void): Promise<string> {
    const folder = join(this.folder, source.cacheKey);
    const path = this.pathOf(name, source);
    await mkdir(this.folder, { recursive: true });
    // One lock for the whole cache: concurrent conda runs also compete for conda's own package cache.
    await withFileLock(
      join(this.folder, 'install.lock'),
      async (lock) => {
        if (this.find(name, source)) return;
        log(`Installing ${name} ${source.description} into ${folder}`);
        await rm(join(folder, COMPLETE_MARK), { force: true });
        await rm(folder, { recursive: true, force: true });
        try {
          await source.install?.(folder, lock);
          if (!isExecutable(path)) throw new Error(`it holds no program called ${name}`);
          await writeFile(join(folder, COMPLETE_MARK), '');
        } catch (error) {
          await rm(folder, { recursive: true, force: true });
          throw error;
        }
      },
      () => log(`Waiting for another install into ${this.folder}`),
    );
    return path;
  }

  private pathOf(name: string, source: Source): string {
    return join(this.folder, source.cacheKey, source.programFolder, name);
  }
}
