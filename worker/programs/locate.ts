import { resolve } from 'node:path';
import { isExecutable, searchPath } from '../../io/search-path.js';
import { messageOf, Refusal } from '../../model/refusal.js';
import { ProgramCache } from './cache.js';
import type { Program } from './catalog.js';
import { condaSource } from './conda.js';
import { debianSource } from './debian.js';
import { releaseSource } from './release.js';

const PLATFORM = `${process.platform}-${process.arch === 'x64' ? 'amd64' : process.arch}`;

export async function locate(
  name: string,
  program: Program,
  log: (line: string) => void,
  env: NodeJS.ProcessEnv,
): Promise<string> {
  return fromSetting(name, program.setting, env) ?? searchPath(name, env) ?? fromCache(name, program, log, env);
}

function fromSetting(name: string, setting: string, env: NodeJS.ProcessEnv): string | undefined {
  const value = env[setting];
  if (!value) return undefined;
  const path = value.includes('/') ? resolve(value) : searchPath(value, env);
  if (path && isExecutable(path)) return path;
  throw new Refusal(
    'ProgramNotFound',
    `${setting} is ${value}, which is not an executable file. Point it at ${name}, or unset it to let unmoor find one.`,
  );
}

export async function fromCache(
  name: string,
  program: Program,
  log: (line: string) => void,
  env: NodeJS.ProcessEnv,
): Promise<string> {
  const cache = new ProgramCache(env);
  const { condaPackage, debianPackages } = program;
  const archive = program.archive?.(PLATFORM);
  const sources = [
    ...(condaPackage ? [condaSource(condaPackage, env)] : []),
    ...(debianPackages ? [debianSource(debianPackages, env)] : []),
    ...(archive ? [releaseSource(archive)] : []),
  ];
  const cached = sources.map((source) => cache.find(name, source)).find(Boolean);
  if (cached) return cached;

  const source = sources.find(({ install }) => install);
  const byHand = `put ${name} on PATH, or set ${program.setting}`;
  if (!source) {
    throw new Refusal(
      'ProgramNotFound',
      `${name} is not installed, and unmoor has no pinned download of it for ${PLATFORM}. ` +
        `${condaPackage ? 'Install micromamba so that unmoor can fetch it from conda-forge' : 'Install it'}, ${byHand}.`,
    );
  }
  try {
    return await cache.install(name, source, log);
  } catch (cause) {
    throw new Refusal(
      'InstallFailed',
      `Could not install ${name} ${source.description}: ${messageOf(cause).replace(/\s+/g, ' ')}. ` +
        `Check the network and that ${cache.folder} is writable (UNMOOR_CACHE_DIR moves it), ${byHand}.`,
      { cause },
    );
  }
}
