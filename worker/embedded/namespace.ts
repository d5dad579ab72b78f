import { msToTs } from '@temporalio/common';
import { registerSearchAttributes } from '../../activities/audit/search-attributes.js';
import { askStartingServer, NAMESPACE } from './connection.js';
import type { Layout } from './layout.js';

// Receipts live in the history of closed workflows, which retention deletes.
const RETENTION = '3653 days';

/** The new namespace's id; undefined if the server did not come up. */
export function registerNamespace(layout: Layout, port: number): Promise<string | undefined> {
  return askStartingServer(layout, port, async (service, connection) => {
    // Only the read decides: an earlier attempt may have registered it and lost the reply.
    await service
      .registerNamespace({ namespace: NAMESPACE, workflowExecutionRetentionPeriod: msToTs(RETENTION) })
      .catch(() => {});
    const { namespaceInfo } = await service.describeNamespace({ namespace: NAMESPACE });
    await registerSearchAttributes(connection, NAMESPACE);
    return namespaceInfo?.id ?? undefined;
  });
}

/** Waits until the server on that port serves this very namespace. */
export async function servesNamespace(layout: Layout, port: number, id: string, timeoutMs?: number): Promise<boolean> {
  const answer = await askStartingServer(
    layout,
    port,
    async (service) => {
      const { namespaceInfo } = await service.describeNamespace({ namespace: NAMESPACE });
      return namespaceInfo?.id === id ? true : undefined;
    },
    timeoutMs,
  );
  return answer === true;
}
