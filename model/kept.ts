import { z } from 'zod';

/** The causes for keeping an object on which later decisions depend. */
export const keptCodeSchema = z.enum(['KeepWorkloads', 'KeepSelector', 'Protected', 'Namesake', 'Successor']);
export type KeptCode = z.infer<typeof keptCodeSchema>;

/** Why an object stays: a sentence for people, and a code if a decision depends on it. */
export interface Keeping {
  reason: string;
  code?: KeptCode;
}

export function protectedBy(mark: string): Keeping {
  return { reason: `protected by ${mark}`, code: 'Protected' };
}
