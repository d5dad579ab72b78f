import { mkdir, readdir, rm } from 'node:fs/promises';
import path from 'node:path';
import { type Browser, chromium } from 'playwright-core';
import { searchPath } from '../io/search-path.js';
import { ProgramCache } from '../worker/programs/cache.js';
import { runInstaller } from '../worker/programs/run-installer.js';
import type { Source } from '../worker/programs/source.js';

const PROGRAM = 'chromium-headless-shell';
const QUIET = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'];

/** Debian's package and the libraries that this machine lacks, unpacked into the cache. It needs no root. */
const FROM_DEBIAN: Source = {
  cacheKey: `debian-${PROGRAM}`,
  programFolder: 'usr/lib/chromium',
  description: "from the system's packages",
  async install(folder, lock) {
    const scratch = path.join(folder, 'apt');
    for (const name of ['lists', 'archives']) await mkdir(path.join(scratch, name, 'partial'), { recursive: true });
    const settings = [`Dir::State::Lists=${scratch}/lists`, `Dir::Cache=${scratch}`, 'Debug::NoLocking=1'];
    const aptGet = (...args: string[]): Promise<unknown> =>
      runInstaller('apt-get', [...settings.flatMap((setting) => ['-o', setting]), ...args], lock);
    await aptGet('update');
    await aptGet('install', '--download-only', '--no-install-recommends', '--yes', PROGRAM);
    const archives = path.join(scratch, 'archives');
    for (const file of (await readdir(archives)).filter((name) => name.endsWith('.deb')))
      await runInstaller('dpkg-deb', ['--extract', path.join(archives, file), folder], lock);
    await rm(scratch, { recursive: true });
  },
};

/** The Chromium that UNMOOR_CHROMIUM_BIN names, else one on PATH, else Debian's. */
export async function openBrowser(): Promise<Browser> {
  const { env } = process;
  const onPath = [PROGRAM, 'chromium', 'chromium-browser', 'google-chrome'].map((name) => searchPath(name, env));
  const present = env.UNMOOR_CHROMIUM_BIN || onPath.find(Boolean);
  if (present) return chromium.launch({ executablePath: present, args: QUIET });
  if (!searchPath('apt-get', env)) throw new Error('Install Chromium, or name it in UNMOOR_CHROMIUM_BIN.');

  const cache = new ProgramCache(env);
  const executablePath = cache.find(PROGRAM, FROM_DEBIAN) ?? (await cache.install(PROGRAM, FROM_DEBIAN, () => {}));
  const root = path.join(cache.folder, FROM_DEBIAN.cacheKey);
  const triplet = `${process.arch === 'x64' ? 'x86_64' : 'aarch64'}-linux-gnu`;
  const libraries = ['usr/lib/chromium', `usr/lib/${triplet}`, `usr/lib/${triplet}/pulseaudio`, `lib/${triplet}`];
  const LD_LIBRARY_PATH = libraries.map((folder) => path.join(root, folder)).join(':');
  return chromium.launch({ executablePath, args: QUIET, env: { ...env, LD_LIBRARY_PATH } });
}
