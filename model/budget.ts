import { z } from 'zod';
import { selectorSchema } from './selector.js';

const amount = z.union([z.number(), z.string()]).optional();

/** The spec of a PodDisruptionBudget. */
export const budgetSchema = z.object({
  selector: selectorSchema.nullish(),
  minAvailable: amount,
  maxUnavailable: amount,
});
export type Budget = z.infer<typeof budgetSchema>;

/** How many of the expected Pods must stay ready. Kubernetes rounds both percentages up. */
export function podsRequired({ minAvailable, maxUnavailable }: Budget, expected: number): number {
  const count = (value: number | string): number =>
    typeof value === 'number' ? value : Math.ceil((Number.parseInt(value) * expected) / 100);
  if (maxUnavailable !== undefined) return Math.max(0, expected - count(maxUnavailable));
  return count(minAvailable ?? 0);
}
