import { z } from 'zod';
import { keys, selector, text, wait, webhookUrlSchema } from './config-parts.js';
import { coverableSchema, hookPointSchema, hookRunSchema, POINTS_OF } from './hooks.js';

const MOST_HOOKS = 50;
// YAML reads 8080 as a number. It also reads 1.10 as 1.1, so that has to be quoted.
const word = z.preprocess((given) => (Number.isInteger(given) ? String(given) : given), z.string());

const shape = {
  name: z.string().regex(/^[a-z0-9][\w.-]{0,62}$/i, 'expected a name of letters, digits, ".", "_" and "-"'),
  at: hookPointSchema,
  for: z.array(hookRunSchema).min(1, 'expected at least one kind').optional(),
  selector: selector.optional(),
  run: z.array(word).min(1, 'expected a command, and then its arguments').optional(),
  url: webhookUrlSchema.optional(),
  secretFile: text.optional(),
  covers: z.array(coverableSchema).min(1, 'expected at least one reason').optional(),
};

/** As the state folder keeps it. `folder` is the config's, in which a command runs. */
export const storedHookSchema = z.object({ ...shape, timeout: z.int(), folder: z.string() });
export type HookConfig = z.infer<typeof storedHookSchema>;

function mistakeIn(hook: Omit<HookConfig, 'folder'>): [key: string, message: string] | undefined {
  if ((hook.run === undefined) === (hook.url === undefined)) return ['run', 'expected either run or url'];
  if (hook.url && !hook.secretFile) return ['url', 'a url needs a secretFile, with which each call is signed'];
  if (hook.run && hook.secretFile) return ['secretFile', 'it signs the calls of a url, and this hook has none'];
  if (hook.covers && hook.at !== 'before-release')
    return ['covers', 'only a before-release hook runs before a gate has asked'];
  if (hook.for?.every((kind) => !POINTS_OF[kind].includes(hook.at)))
    return ['for', `none of these comes to ${hook.at}, so the hook would never run`];
  return undefined;
}

/** `locate` makes a path of the config file's absolute. */
export function hooksSchemaFor(locate: (path: string) => string): z.ZodType<HookConfig[]> {
  const hook = keys({ ...shape, timeout: wait.prefault('12h') })
    .superRefine((given, context) => {
      const [key, message] = mistakeIn(given) ?? [];
      if (key) context.addIssue({ code: 'custom', path: [key], message });
    })
    .transform((given): HookConfig => {
      // As in a shell, a word with no slash is looked for on the PATH.
      const run = given.run?.map((it, index) => (index === 0 && it.includes('/') ? locate(it) : it));
      return { ...given, run, secretFile: given.secretFile && locate(given.secretFile), folder: locate('.') };
    });
  return z
    .array(hook)
    .max(MOST_HOOKS, `expected at most ${MOST_HOOKS}`)
    .superRefine((hooks, context) => {
      const twin = hooks.findIndex(({ name, at }, index) =>
        hooks.slice(0, index).some((other) => other.name === name && other.at === at),
      );
      if (twin >= 0)
        context.addIssue({ code: 'custom', path: [twin, 'name'], message: 'another hook at that point has it' });
    });
}
