import { z } from 'zod';
import { groupOf, type Reference } from './reference.js';
import { shellWord } from './shell.js';

/** It names no file, as the history holds no path. The CLI adds the flags that say where it is to run. */
export const commandSchema = z.object({ argv: z.array(z.string()), stdin: z.string().optional() });
export type Command = z.infer<typeof commandSchema>;

export interface Remedy {
  remedy: string;
  /** The command that `remedy` gives, if there is one. */
  command?: Command;
}

export function remedyOf(advice: string, command: Command): Remedy {
  return { remedy: `${advice}: ${shellLine(command)}`, command };
}

export function shellLine({ argv, stdin }: Command): string {
  const line = argv.map(shellWord).join(' ');
  return stdin === undefined ? line : `printf %s ${shellWord(stdin)} | ${line}`;
}

/** With its group, as a kind's name alone may be another group's too. */
export function wordsFor(object: Reference): string[] {
  const type = [object.kind.toLowerCase(), groupOf(object)].filter(Boolean).join('.');
  return [`${type}/${object.name}`, ...(object.namespace ? ['-n', object.namespace] : [])];
}

/** Runs in that member, or else on the hub. */
export function kubectlIn(cluster: string | undefined, ...words: string[]): Command {
  return { argv: [...(cluster ? ['unmoor', 'exec', cluster, '--'] : []), 'kubectl', ...words] };
}

export function kubectl(verb: string, object: Reference, ...rest: string[]): Command {
  return kubectlIn(object.cluster, verb, ...wordsFor(object), ...rest);
}

export function unmoor(...words: string[]): Command {
  return { argv: ['unmoor', ...words] };
}

/** A cascade on the hub. In a member, a plain deletion. */
export function deleting(object: Reference, ...flags: string[]): Command {
  return object.cluster ? kubectl('delete', object, '--wait=false') : unmoor('delete', ...wordsFor(object), ...flags);
}

/** Shows what holds the object up. */
export function askingWhy(object: Reference): Command {
  return object.cluster ? kubectl('describe', object) : unmoor('why', ...wordsFor(object));
}
