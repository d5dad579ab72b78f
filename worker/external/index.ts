import { Connection, isGrpcServiceError } from '@temporalio/client';
import { optionalTsToMs } from '@temporalio/common';
import type { Log } from '../../io/log.js';
import { withoutSecrets } from '../../io/secrets.js';
import { messageOf, Refusal } from '../../model/refusal.js';
import { readKey } from '../key-file.js';
import type { TemporalServer } from '../server.js';
import { RotatingAccess } from './rotation.js';
import { readSettings, readsFiles } from './settings.js';

const ANSWER_WITHIN_MS = 5000;
const DAY_MS = 86_400_000;
export const SHORT_RETENTION_DAYS = 90;
const GRPC_STATUS = { notFound: 5, permissionDenied: 7, unauthenticated: 16 };

/** Fails now, in plain words, where a client or worker would retry for a long time. */
export async function checkExternalServer(env: NodeJS.ProcessEnv, log: Log): Promise<TemporalServer> {
  const { access, ...settings } = await readSettings(env);
  const key = env.UNMOOR_KEY_FILE ? readKey(env.UNMOOR_KEY_FILE) : undefined;
  const reread = async (): Promise<typeof access> => (await readSettings(env)).access;
  const rotating = readsFiles(env) ? new RotatingAccess(access, reread, log) : undefined;
  const server: TemporalServer = {
    ...settings,
    embedded: false,
    key,
    address: access.address,
    connectionOptions: rotating?.clientOptions() ?? access,
    access: () => rotating?.current ?? access,
    release: () => Promise.resolve(rotating?.stop()),
  };
  const days = await retentionDays(server).catch(async (error: unknown) => {
    await server.release();
    throw error;
  });
  if (days < SHORT_RETENTION_DAYS) {
    log(
      `Warning: the Temporal namespace ${server.namespace} keeps closed workflows for ${Number(days.toFixed(2))} ` +
        `day${days === 1 ? '' : 's'}, and the receipts of ended teardowns vanish with them. To keep them longer: ` +
        `temporal operator namespace update --namespace ${server.namespace} --retention ${SHORT_RETENTION_DAYS}d`,
      'warn',
    );
  }
  return server;
}

export async function retentionDays(server: TemporalServer): Promise<number> {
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

function refusalFor(error: unknown, { address, namespace }: TemporalServer): Refusal {
  const status: number | undefined = isGrpcServiceError(error) ? error.code : undefined;
  const detail = withoutSecrets(messageOf(error));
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
