import type { Client, Connection } from '@temporalio/client';
import { SEARCH_ATTRIBUTES } from '../../model/policy.js';

const KEYWORD = 2;
const ASK_EVERY_MS = 60_000;
/** A slow answer counts as a no, which a teardown that rests at a gate keeps for an hour. */
const ANSWER_WITHIN_MS = 10_000;

/** False where unmoor may not, as on Temporal Cloud. */
export function registerSearchAttributes(
  connection: Pick<Connection, 'operatorService'>,
  namespace: string,
): Promise<boolean> {
  const searchAttributes = Object.fromEntries(SEARCH_ATTRIBUTES.map((name) => [name, KEYWORD]));
  return connection.operatorService.addSearchAttributes({ namespace, searchAttributes }).then(
    () => true,
    () => false,
  );
}

/**
 * A workflow that sets an attribute which its server lacks cannot go on, so they count only once a query accepts them.
 * Ones that are registered here count from the next check, when every part of the server has heard of them.
 */
export class SearchAttributes {
  private last?: { at: number; usable: Promise<boolean> };

  areUsable(client: Client): Promise<boolean> {
    if (!this.last || Date.now() - this.last.at > ASK_EVERY_MS) this.last = { at: Date.now(), usable: check(client) };
    return this.last.usable;
  }
}

async function check(client: Client): Promise<boolean> {
  const inTime = <T>(call: () => Promise<T>): Promise<T> => client.withDeadline(Date.now() + ANSWER_WITHIN_MS, call);
  try {
    await inTime(() => client.workflow.count(SEARCH_ATTRIBUTES.map((name) => `${name} = '-'`).join(' AND ')));
    return true;
  } catch {
    const connection = client.connection as Connection;
    await inTime(() => registerSearchAttributes(connection, client.options.namespace)).catch(() => false);
    return false;
  }
}
