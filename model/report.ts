import { z } from 'zod';
import type { TeardownKind } from './kinds.js';
import { changeSchema } from './ledger.js';
import type { JsonPatch } from './lists.js';
import type { Reference } from './reference.js';
import type { TeardownRequest } from './request.js';
import type { Facts, Failure, Progress, Summary } from './summary.js';

/** One conditional write: a patch, a creation, or else a deletion. It goes to the member if the object has a `cluster`. */
export interface Intent {
  object: Reference & { uid: string };
  resourceVersion: string;
  /** If set, the write also holds for a later version of the object that has the same essence. */
  essence?: string;
  /** With a `status`, it goes to that subresource. */
  patch?: { metadata?: object; spec?: object; status?: object };
  /** In place of `patch`, where a merge would have to repeat what must stay out of the history. */
  jsonPatch?: JsonPatch;
  /** The fields of an object to create. Its name is the condition, and stands in for its UID. */
  create?: object;
  /** It goes to the cluster that runs the hub's controller. */
  inHost?: boolean;
}

export function verbOfWrite({ create, patch, jsonPatch }: Intent): 'Create' | 'Patch' | 'Delete' {
  return create ? 'Create' : (patch ?? jsonPatch) ? 'Patch' : 'Delete';
}

/** What a teardown tells another. `start` takes a `Launch`. */
export interface Order {
  id: string;
  signal: 'approve' | 'amend' | 'cancel' | 'pause' | 'unpause' | 'override' | 'start';
  payload?: object;
}

/** A teardown to start, which outlives the one that starts it. */
export interface Launch {
  kind: TeardownKind;
  request: TeardownRequest;
  /** The workflow's third argument. */
  brief?: object;
}

/** A write that a server turned down, for another cause than a changed object. */
export interface RefusedWrite {
  uid: string;
  reason: string;
  message: string;
}

/** The part of an activity's result that changes the lists. */
export const pageSchema = z.object({ revision: z.string(), changes: z.array(changeSchema) });
export type Page = z.infer<typeof pageSchema>;

export interface Findings {
  intents: Intent[];
  done: boolean;
  idle: boolean;
  facts: Facts;
  progress?: Progress;
  failure?: Failure;
  calledOff?: Failure;
  /** The step is done because it does not apply. */
  skipped?: boolean;
  orders?: Order[];
  /** A rollback has something for the outage gate. It opens no gate otherwise. */
  asks?: boolean;
}

/** What a read-only activity returns. Findings come with the last page of changes, so no write precedes its record. */
export interface Report extends Page {
  findings?: Findings;
}

/** Temporal Cloud bills each heartbeat and activity, and a gate may stay open for days. */
export const RESTING = { heartbeatMs: 20_000, heartbeatTimeoutMs: 45_000, quietMs: 3_600_000 };

export interface ReconcileInput {
  summary: Summary;
  refused: RefusedWrite[];
}
