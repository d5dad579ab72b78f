import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { Refusal } from '../../model/refusal.js';

/** The version of the server inside a Temporal CLI. The CLI's own is of no use: some builds say 0.0.0-DEV. */
export async function serverVersionOf(program: string, env: NodeJS.ProcessEnv): Promise<string> {
  const result = await promisify(execFile)(program, ['--version'], { env, timeout: 30_000 }).catch(() => undefined);
  const version = /\bserver v?(\d+\.\d+\.\d+)/i.exec(result?.stdout ?? '')?.[1];
  if (version) return version;
  throw new Refusal(
    'NotTemporal',
    `"${program} --version" names no Temporal server version. Point UNMOOR_TEMPORAL_BIN at the Temporal CLI.`,
  );
}

/** `start-dev` never migrates a database, and the schema changes between minor versions. */
export function checkServerVersion(program: string, version: string, createdBy: string): void {
  if (minorOf(version) === minorOf(createdBy)) return;
  throw new Refusal(
    'TemporalVersionMismatch',
    `This state folder's database needs Temporal server ${minorOf(createdBy)}, but ${program} has ${version} and ` +
      `cannot migrate it. Point UNMOOR_TEMPORAL_BIN at a Temporal CLI with server ${minorOf(createdBy)}, ` +
      'or start a new state folder with --state-dir.',
  );
}

function minorOf(version: string): string {
  return version.split('.').slice(0, 2).join('.');
}
