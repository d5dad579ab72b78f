import { PROGRAMS, type ProgramName } from './catalog.js';
import { fromCache, locate } from './locate.js';

/** The program's absolute path: from its setting, PATH or the cache, else installed into the cache. */
export function findProgram(
  name: ProgramName,
  log: (line: string) => void = () => {},
  env: NodeJS.ProcessEnv = process.env,
): Promise<string> {
  return locate(name, PROGRAMS[name], log, env);
}

/** The version that unmoor pins, whatever is on PATH. */
export function findPinnedProgram(
  name: ProgramName,
  log: (line: string) => void,
  env: NodeJS.ProcessEnv,
): Promise<string> {
  return fromCache(name, PROGRAMS[name], log, env);
}
