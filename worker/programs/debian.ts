import { mkdir, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { searchPath } from '../../io/search-path.js';
import { runInstaller } from './run-installer.js';
import type { Source } from './source.js';

/** Unpacks the first of the packages that the system's apt sources have. It installs nothing, and needs no root. */
export function debianSource(packages: string[], env: NodeJS.ProcessEnv): Source {
  const [apt, dpkg] = ['apt-get', 'dpkg-deb'].map((name) => searchPath(name, env));
  const source: Source = {
    cacheKey: `debian-${packages[0]}`,
    programFolder: 'usr/bin',
    description: `from the system's packages (${packages.join(' or ')})`,
  };
  if (!apt || !dpkg) return source;
  return {
    ...source,
    async install(folder, lock) {
      // Lists of its own, as the system's may be missing or old.
      const scratch = join(folder, 'apt');
      await mkdir(join(scratch, 'lists', 'partial'), { recursive: true });
      const own = ['-o', `Dir::State::Lists=${join(scratch, 'lists')}`, '-o', `Dir::Cache=${scratch}`];
      const aptGet = (...args: string[]): Promise<void> => runInstaller(apt, [...own, ...args], lock, env, scratch);
      await aptGet('update');
      for (const [index, name] of packages.entries()) {
        try {
          await aptGet('download', name);
          break;
        } catch (error) {
          if (index === packages.length - 1) throw error;
        }
      }
      for (const file of (await readdir(scratch)).filter((name) => name.endsWith('.deb')))
        await runInstaller(dpkg, ['--extract', join(scratch, file), folder], lock, env);
      await rm(scratch, { recursive: true });
    },
  };
}
