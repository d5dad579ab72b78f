import type { Client } from '@temporalio/client';
import { RUNNING } from '../../history/listing.js';
import { ifMissing } from '../../history/read.js';
import { workflowTypes } from '../../model/kinds.js';
import { messageOf, Refusal } from '../../model/refusal.js';
import { taskQueueOf } from '../../model/request.js';

export interface Reached {
  client: Client;
  id: string;
}

/** The listing lags, so a workflow that has just continued as new may be listed only as closed. */
const RECENTLY_MS = 3_600_000;

/** The Temporal server on which a sweep's teardowns run. A sweep that only looks reaches it only if it finds a mark. */
export class OwnServer {
  private reached?: Promise<Reached>;

  constructor(private readonly reach: () => Promise<Reached>) {}

  id(): Promise<string> {
    return this.ask(({ id }) => Promise.resolve(id));
  }

  isOpen(workflowId: string): Promise<boolean> {
    return this.ask(async ({ client }) => {
      const description = await client.workflow.getHandle(workflowId).describe().catch(ifMissing);
      return description?.status.name === 'RUNNING';
    });
  }

  /**
   * The workflows that may be open. Only `isOpen` is sure. They are of every cluster, as a cascade or guard that was
   * pointed at a member runs on that member's task queue.
   */
  recentIds(): Promise<Set<string>> {
    const since = new Date(Date.now() - RECENTLY_MS).toISOString();
    const types = workflowTypes().join("', '");
    const query = `WorkflowType IN ('${types}') AND (${RUNNING} OR CloseTime > '${since}')`;
    return this.ask(async ({ client }) => {
      const ids = new Set<string>();
      for await (const { workflowId } of client.workflow.list({ query })) ids.add(workflowId);
      return ids;
    });
  }

  private async ask<T>(question: (reached: Reached) => Promise<T>): Promise<T> {
    try {
      return await question(await (this.reached ??= this.reach()));
    } catch (error) {
      throw new Refusal('TemporalUnreachable', `Temporal cannot say whose marks these are: ${messageOf(error)}`);
    }
  }
}

/** The start of a visibility query. */
export function onHub(hubId: string): string {
  if (!/^[\w-]+$/.test(hubId)) throw new Refusal('BadUsage', "The hub's identity is not a UID.");
  return `TaskQueue = '${taskQueueOf(hubId)}'`;
}
