import type { z } from 'zod';
import { Refusal } from '../../model/refusal.js';

/** Names the first mistake, and where in the input it is. */
export function checkInput<T>(schema: z.ZodType<T>, input: unknown): T {
  const { data, error } = schema.safeParse(input);
  const issues = error?.issues ?? [];
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0];
  if (!issue) return data as T;
  const where = issue.path.join('.') || 'input';
  const why = issue.code === 'unrecognized_keys' ? `the API takes no "${issue.keys[0]?.slice(0, 100)}"` : issue.message;
  throw new Refusal('BadUsage', `Bad ${where}: ${why}.`);
}
