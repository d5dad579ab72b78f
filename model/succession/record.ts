// What a replace stores, so that it can finish its edits or undo them.
import { z } from 'zod';
import { referenceSchema } from '../reference.js';

const labelsSchema = z.record(z.string(), z.string());

export const handoverSchema = z.object({
  old: z.string(),
  successor: z.string(),
  /** The labels whose value is the old cluster's name and no other cluster's, each with the successor's value. */
  aliases: labelsSchema,
  /** What the successor is given, as a selector picks the old cluster by it. */
  labels: labelsSchema,
});
export type Handover = z.infer<typeof handoverSchema>;

/** One list of names, or one selector, in a user's policy, as it was before it named the successor. */
export const siteSchema = z.object({ object: referenceSchema, path: z.string(), before: z.unknown() });

export const successionSchema = handoverSchema.extend({
  /** Somebody had drained the old cluster already, so a cancel leaves it so. */
  wasCordoned: z.boolean(),
  /** An earlier replace has left its edits and taints, which a cancel of this one cannot undo. */
  wasReserved: z.boolean(),
  soakSince: z.string().optional(),
  /** How often the unjoin has been begun, and how often the command had been repeated when it last failed. */
  tries: z.number().optional(),
  failure: z.object({ message: z.string(), amendments: z.number() }).optional(),
  /** In a rollback: the old cluster has taken back all that it can. */
  returned: z.boolean().optional(),
});
