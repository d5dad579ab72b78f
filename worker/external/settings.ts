import { createReadStream } from 'node:fs';
import { createSecureContext } from 'node:tls';
import type { TLSConfig } from '@temporalio/client';
import { z } from 'zod';
import { MOST_MIB, readBounded } from '../../io/bounded.js';
import { hideFromLog } from '../../io/secrets.js';
import { readTextFile } from '../../io/text-file.js';
import { messageOf, Refusal } from '../../model/refusal.js';
import type { Access } from '../server.js';

const Address = z
  .string()
  .regex(/^(\[[\da-f:.]+\]|[\w.-]+)(:\d+)?$/i)
  .refine((address) => URL.canParse(`grpc://${address}`));
const ApiKey = z
  .string()
  .trim()
  .regex(/^[ -~]+$/);
const UiUrl = z.url({ protocol: /^https?$/ }).transform((url) => url.replace(/\/+$/, ''));

export interface Settings {
  namespace: string;
  uiUrl?: string;
  access: Access;
}

const API_KEY_FILE = 'UNMOOR_TEMPORAL_API_KEY_FILE';

/** Temporal's standard environment variables. */
export async function readSettings(env: NodeJS.ProcessEnv): Promise<Settings> {
  const address = setting(env, 'TEMPORAL_ADDRESS', Address, 'HOST:PORT, such as temporal.example.com:7233') ?? '';
  const apiKey = readApiKey(env);
  if (apiKey) hideFromLog(apiKey);
  const tls = await readTls(env, apiKey !== undefined);
  return {
    namespace: env.TEMPORAL_NAMESPACE || 'default',
    uiUrl: setting(env, 'UNMOOR_TEMPORAL_UI', UiUrl, 'an http or https URL'),
    access: { address, tls, apiKey },
  };
}

/** Whether any credential comes from a file, and so can change under a running process. */
export function readsFiles(env: NodeJS.ProcessEnv): boolean {
  const namesFile = (name: string): boolean =>
    name === API_KEY_FILE || /^TEMPORAL_TLS_(\w+_PATH|CERT|KEY|CA)$/.test(name);
  return Object.keys(env).some((name) => env[name] && namesFile(name));
}

/** Temporal has no variable for a key in a file, and only a file can be rotated. */
function readApiKey(env: NodeJS.ProcessEnv): string | undefined {
  const file = env[API_KEY_FILE];
  if (!file) return setting(env, 'TEMPORAL_API_KEY', ApiKey, 'one line of ASCII text');
  if (env.TEMPORAL_API_KEY) throw badSetting(`Set only one of TEMPORAL_API_KEY and ${API_KEY_FILE}.`);
  let text: string;
  try {
    text = readTextFile(file);
  } catch {
    throw badSetting(`The file in ${API_KEY_FILE} cannot be read. Give the path of a file that holds the key.`);
  }
  const { data } = ApiKey.safeParse(text);
  if (!data) throw badSetting(`The file in ${API_KEY_FILE} must hold one line of ASCII text.`);
  return data;
}

async function readTls(env: NodeJS.ProcessEnv, hasApiKey: boolean): Promise<TLSConfig | boolean> {
  const enabled = flag(env, 'TEMPORAL_TLS');
  if (enabled === false) return false;
  if (flag(env, 'TEMPORAL_TLS_DISABLE_HOST_VERIFICATION')) {
    throw badSetting(
      'TEMPORAL_TLS_DISABLE_HOST_VERIFICATION is not supported. Unset it, and set TEMPORAL_TLS_SERVER_NAME and ' +
        'TEMPORAL_TLS_SERVER_CA_CERT_PATH to match the server’s certificate.',
    );
  }
  const crt = await readPem(env, 'TEMPORAL_TLS_CLIENT_CERT', 'TEMPORAL_TLS_CERT');
  const key = await readPem(env, 'TEMPORAL_TLS_CLIENT_KEY', 'TEMPORAL_TLS_KEY');
  const serverRootCACertificate = await readPem(env, 'TEMPORAL_TLS_SERVER_CA_CERT', 'TEMPORAL_TLS_CA');
  const serverNameOverride = env.TEMPORAL_TLS_SERVER_NAME || undefined;
  const clientCertPair = crt || key ? checkedPair(crt, key) : undefined;
  if (!clientCertPair && !serverRootCACertificate && !serverNameOverride) return enabled ?? hasApiKey;
  return { clientCertPair, serverRootCACertificate, serverNameOverride };
}

/** From NAME_PATH or NAME_DATA, or from the Temporal CLI's older OLD_NAME or OLD_NAME_DATA. */
async function readPem(env: NodeJS.ProcessEnv, name: string, oldName: string): Promise<Buffer | undefined> {
  const pathSetting = [`${name}_PATH`, oldName].find((candidate) => env[candidate]);
  const dataSetting = [`${name}_DATA`, `${oldName}_DATA`].find((candidate) => env[candidate]);
  if (pathSetting && dataSetting) throw badSetting(`Set only one of ${pathSetting} and ${dataSetting}.`);
  if (dataSetting) return Buffer.from(env[dataSetting] ?? '');
  if (!pathSetting) return undefined;
  const input = createReadStream(env[pathSetting] ?? '');
  return readBounded(input, 'it', MOST_MIB.credential).catch(({ code, message }: NodeJS.ErrnoException) => {
    // Not a system error's message: it quotes the value, which by mistake may be the key itself.
    throw badSetting(`The file in ${pathSetting} cannot be read (${code ?? message}). Give the path of a PEM file.`);
  });
}

function checkedPair(crt?: Buffer, key?: Buffer): TLSConfig['clientCertPair'] {
  const fix = 'Set TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH to a matching pair of PEM files.';
  if (!crt || !key) throw badSetting(`The Temporal client ${crt ? 'key' : 'certificate'} is missing. ${fix}`);
  try {
    createSecureContext({ cert: crt, key });
  } catch (error) {
    throw badSetting(`The Temporal client certificate and key are unusable (${messageOf(error)}). ${fix}`);
  }
  return { crt, key };
}

function flag(env: NodeJS.ProcessEnv, name: string): boolean | undefined {
  return setting(env, name, z.stringbool(), 'true or false');
}

/** A bad value is never quoted, as it may hold a secret. */
function setting<T>(env: NodeJS.ProcessEnv, name: string, schema: z.ZodType<T>, expected: string): T | undefined {
  if (!env[name]) return undefined;
  const parsed = schema.safeParse(env[name]);
  if (!parsed.success) throw badSetting(`${name} must be ${expected}.`);
  return parsed.data;
}

function badSetting(message: string): Refusal {
  return new Refusal('BadSetting', message);
}
