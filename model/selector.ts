import { z } from 'zod';

export const requirementSchema = z.object({
  key: z.string(),
  operator: z.string(),
  values: z.array(z.string()).nullish(),
});
export const selectorSchema = z.object({
  matchLabels: z.record(z.string(), z.string()).nullish(),
  matchExpressions: z.array(requirementSchema).nullish(),
});
export type Requirement = z.infer<typeof requirementSchema>;
export type Selector = z.infer<typeof selectorSchema>;

/** `actual` holds the key's values: none if it is not set. */
export function meets({ operator, values }: Requirement, actual: readonly string[]): boolean {
  const listed = actual.some((value) => values?.includes(value));
  const answers: Record<string, boolean> = {
    In: listed,
    NotIn: !listed,
    Exists: actual.length > 0,
    DoesNotExist: actual.length === 0,
  };
  return answers[operator] === true;
}

/** A Kubernetes label selector. An empty one selects everything. */
export function selects({ matchLabels, matchExpressions }: Selector, labels: Record<string, string>): boolean {
  const valuesOf = (key: string): string[] => (Object.hasOwn(labels, key) ? [labels[key] ?? ''] : []);
  return (
    Object.entries(matchLabels ?? {}).every(([key, value]) => labels[key] === value) &&
    (matchExpressions ?? []).every((requirement) => meets(requirement, valuesOf(requirement.key)))
  );
}
