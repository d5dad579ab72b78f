import { readFile } from 'node:fs/promises';
import { createSecureContext } from 'node:tls';
import { Connection, isGrpcServiceError, type TLSConfig } from '@temporalio/client';
import { optionalTsToMs } from '@temporalio/common';
import { z } from 'zod';
import { messageOf, Refusal } from '../model/refusal.js';
import { attachToEmbeddedServer } from './embedded/index.js';

export interface TemporalServer {
  embedded: boolean;
  address: string;
  namespace: string;
  uiUrl?: string;
  /** For both `Connection.connect` and `NativeConnection.connect`. May hold secrets. */
  connectionOptions: {
    address: string;
    tls?: TLSConfig | boolean;
    apiKey?: string;
    channelArgs?: Record<string, number>;
  };
  /** Close connections and workers first. Safe to call twice. */
  release(): Promise<void>;
}

export interface TemporalOptions {
  stateDir: string;
  env?: NodeJS.ProcessEnv;
  log?: (line: string) => void;
}

/** The server that TEMPORAL_ADDRESS names, else the state folder's own. Its namespace is usable on return. */
export function openTemporal({
  stateDir,
  env = process.env,
  log = () => {},
}: TemporalOptions): Promise<TemporalServer> {
  return env.TEMPORAL_ADDRESS ? checkExternalServer(env, log) : attachToEmbeddedServer(stateDir, env, log);
}

const ANSWER_WITHIN_MS = 5000;
const DAY_MS = 86_400_000;
const SHORT_RETENTION_DAYS = 90;
const GRPC_STATUS = { notFound: 5, permissionDenied: 7, unauthenticated: 16 };

/** Fails now, in plain words, where a client or worker would retry for a long time. */
async function checkExternalServer(env: NodeJS.ProcessEnv, log: (line: string) => void): Promise<TemporalServer> {
  const server: TemporalServer = { ...(await readSettings(env)), embedded: false, release: () => Promise.resolve() };
  const days = await retentionDays(server);
  if (days < SHORT_RETENTION_DAYS) {
    log(
      `Warning: the Temporal namespace ${server.namespace} keeps closed workflows for ${Number(days.toFixed(2))} ` +
        `day${days === 1 ? '' : 's'}, and the receipts of ended teardowns vanish with them. To keep them longer: ` +
        `temporal operator namespace update --namespace ${server.namespace} --retention ${SHORT_RETENTION_DAYS}d`,
    );
  }
  return server;
}

async function retentionDays(server: TemporalServer): Promise<number> {
  const { namespace, connectionOptions } = server;
  // With an API key, Temporal Cloud routes by this header.
  const metadata = { 'temporal-namespace': namespace };
  let connection: Connection | undefined;
  try {
    connection = Connection.lazy({ ...connectionOptions, metadata, interceptors: [] });
    const service = connection.workflowService;
    const { config } = await connection.withDeadline(Date.now() + ANSWER_WITHIN_MS, () =>
      service.describeNamespace({ namespace }),
    );
    // Zero means that nothing is ever deleted.
    return (optionalTsToMs(config?.workflowExecutionRetentionTtl) || Infinity) / DAY_MS;
  } catch (error) {
    throw refusalFor(error, server);
  } finally {
    await connection?.close();
  }
}

function refusalFor(error: unknown, { address, namespace, connectionOptions: { apiKey } }: TemporalServer): Refusal {
  const status: number | undefined = isGrpcServiceError(error) ? error.code : undefined;
  const detail = apiKey ? messageOf(error).replaceAll(apiKey, '…') : messageOf(error);
  switch (status) {
    case GRPC_STATUS.notFound:
      return new Refusal(
        'TemporalNamespaceMissing',
        `The Temporal server at ${address} has no namespace ${namespace}. Set TEMPORAL_NAMESPACE to one it has, or ` +
          `create it: temporal operator namespace create --namespace ${namespace} --retention ${SHORT_RETENTION_DAYS}d`,
      );
    case GRPC_STATUS.permissionDenied:
    case GRPC_STATUS.unauthenticated:
      return new Refusal(
        'TemporalAccessDenied',
        `The Temporal server at ${address} denies access to the namespace ${namespace} (${detail}). ` +
          'Check TEMPORAL_NAMESPACE, and TEMPORAL_API_KEY or the client certificate.',
      );
    default:
      return new Refusal(
        'TemporalUnreachable',
        `Cannot reach the Temporal server at ${address} (${detail.trim()}). Check TEMPORAL_ADDRESS and the ` +
          'TEMPORAL_TLS settings, or unset TEMPORAL_ADDRESS to use the embedded server.',
      );
  }
}

const Address = z
  .string()
  .regex(/^(\[[\da-f:.]+\]|[\w.-]+)(:\d+)?$/i)
  .refine((address) => URL.canParse(`grpc://${address}`));
const ApiKey = z
  .string()
  .trim()
  .regex(/^[ -~]+$/);
const UiUrl = z.url({ protocol: /^https?$/ }).transform((url) => url.replace(/\/+$/, ''));

/** Temporal's standard environment variables. */
async function readSettings(env: NodeJS.ProcessEnv): Promise<Omit<TemporalServer, 'embedded' | 'release'>> {
  const address = setting(env, 'TEMPORAL_ADDRESS', Address, 'HOST:PORT, such as temporal.example.com:7233') ?? '';
  const apiKey = setting(env, 'TEMPORAL_API_KEY', ApiKey, 'one line of ASCII text');
  const tls = await readTls(env, apiKey !== undefined);
  return {
    address,
    namespace: env.TEMPORAL_NAMESPACE || 'default',
    uiUrl: setting(env, 'UNMOOR_TEMPORAL_UI', UiUrl, 'an http or https URL'),
    connectionOptions: { address, tls, apiKey },
  };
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
  return readFile(env[pathSetting] ?? '').catch(({ code }: NodeJS.ErrnoException) => {
    // Not the error's message: it quotes the value, which by mistake may be the key itself.
    throw badSetting(`The file in ${pathSetting} cannot be read (${code}). Give the path of a PEM file.`);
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
