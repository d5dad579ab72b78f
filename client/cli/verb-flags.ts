import { InvalidArgumentError, Option } from 'commander';
import { z } from 'zod';
import { instantOf } from '../../model/instant.js';
import { advanceSchema, GATES } from '../../model/request.js';
import { partOf } from '../parts.js';
import { FLAGS } from '../verbs/fields.js';
import type { InputOf, Verb } from '../verbs/index.js';
import { type Flags, nonEmpty, parseDuration, repeatable } from './flags.js';

type Parser = (text: string, earlier?: string[]) => unknown;

/** By the name that a flag's syntax gives its value. */
const PARSERS: Record<string, Parser> = {
  duration: parseDuration,
  text: (text) => text,
  n(text) {
    if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('Expected a whole number.');
    return Number(text);
  },
  time(text) {
    const instant = instantOf(text, new Date());
    if (!instant) throw new InvalidArgumentError('Expected 06:00, a duration such as 4h, or 2030-01-31T06:00:00Z.');
    return instant;
  },
};

/** Comma-separated, in a flag that may be repeated. The library checks the reasons. */
const advances: Parser = (text, earlier = []) => {
  const given = text.split(',').map((name) => name.trim());
  if (!given.every((it) => advanceSchema.safeParse(it).success))
    throw new InvalidArgumentError(`Expected ${GATES.join(', ')}, outage:REASON or abandon:REASON.`);
  return [...new Set([...earlier, ...given])];
};

/** A comma-separated list of these names, in a flag that may be repeated. */
function namesAmong(allowed: unknown[]): Parser {
  return (text, earlier = []) => {
    const names = text.split(',').map((name) => name.trim());
    if (!names.every((name) => allowed.includes(name)))
      throw new InvalidArgumentError(`Expected ${allowed.join(', ')}.`);
    return [...new Set([...earlier, ...names])];
  };
}

function parserOf(field: z.core.$ZodType, valueName: string): Parser {
  if (field instanceof z.ZodOptional || field instanceof z.ZodDefault) return parserOf(field.unwrap(), valueName);
  if (!(field instanceof z.ZodArray)) return PARSERS[valueName] ?? nonEmpty;
  const { element } = field;
  if (element === advanceSchema) return advances;
  if (valueName === 'part') return (text, earlier = []) => [...earlier, partOf(nonEmpty(text))];
  if (element instanceof z.ZodEnum) return namesAmong(element.options);
  return element instanceof z.ZodLiteral ? namesAmong([...element.values]) : repeatable;
}

const fieldsOf = ({ body, local }: Verb): z.ZodRawShape => ({ ...body.shape, ...local });

export function optionsOf(verb: Verb): Option[] {
  return Object.values(fieldsOf(verb)).flatMap(optionsOfField);
}

export function optionsOfField(field: z.core.$ZodType): Option[] {
  return (FLAGS.get(field) ?? []).flatMap(([syntax, help]) => {
    if (help === undefined) return [];
    const [option, valueName] = [new Option(syntax, help), /<(\w+)>/.exec(syntax)?.[1]];
    return valueName ? option.argParser(parserOf(field, valueName) as (text: string) => unknown) : option;
  });
}

/** The fields of the verb's input that these flags set. The rest come from arguments. */
export function inputOf<V extends Verb>(verb: V, flags: Flags): Partial<InputOf<V>> {
  const given: Record<string, unknown> & { yes?: boolean; approve?: string[] } = { ...flags };
  if (given.yes) given.approve = ['plan', ...(given.approve ?? [])];
  const entries = Object.entries(fieldsOf(verb)).flatMap(([key, field]) => {
    const syntax = FLAGS.get(field)?.[0]?.[0];
    const value = syntax && given[new Option(syntax).attributeName()];
    return value === undefined ? [] : [[key, value]];
  });
  return Object.fromEntries(entries) as Partial<InputOf<V>>;
}
