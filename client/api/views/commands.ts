import type { FastifyRequest } from 'fastify';
import { safeParse } from 'zod';
import { durationOf } from '../../../model/duration.js';
import { type Command, type Remedy, shellLine, unmoor, wordsFor } from '../../../model/remedy.js';
import { sentenceFor } from '../../../model/wording.js';
import { locateHub } from '../../hub-access.js';
import { locally, located, remotely, type Whereabouts } from '../../remedies.js';
import { FLAGS } from '../../verbs/fields.js';
import { type Verb, VERBS } from '../../verbs/index.js';
import type { PreviewRequest } from '../schemas/requests.js';
import type { Service } from '../service.js';

/** Writes commands that run as they are in the shell of whoever reads the console. */
export class Commands {
  private readonly where: Whereabouts;
  private readonly remote: boolean;

  constructor({ hubs, console }: Service, { protocol, host }: FastifyRequest, hub: string) {
    const { local, publicUrl = `${protocol}://${host}` } = console;
    const source = local && hubs.names.includes(hub) ? locateHub(hubs.find(hub).location).source : undefined;
    this.where = local ? locally({ ...local, hub: { name: hub, source } }) : remotely(publicUrl, hub);
    this.remote = !local;
  }

  lineOf(command: Command): string {
    const [own] = located([{ remedy: '', command }], this.where);
    return shellLine(own?.command ?? command);
  }

  /** A remedy's words, apart from its command. */
  split({ remedy, command }: Remedy): { advice: string; line?: string } {
    const words = command ? remedy.replace(`: ${shellLine(command)}`, ':') : remedy;
    return {
      advice: sentenceFor({ wording: 'cli', remote: this.remote }, words),
      line: command && this.lineOf(command),
    };
  }
}

/** The command that asks for what a request does, but for its hub. Its flags come from the verb, as the CLI's own do. */
export function commandFor(request: PreviewRequest): Command {
  const { kind, hub: _hub, ...fields } = request as PreviewRequest & Record<string, unknown>;
  const { shape }: Verb['body'] = VERBS[kind].body;
  const clusters = [fields.cluster, fields.successor, fields.clusters].flat().filter((it) => typeof it === 'string');
  const objects = request.kind === 'delete' ? [request.object ?? []].flat() : [];
  const flags = Object.entries(fields).flatMap(([key, value]) => {
    const field = shape[key];
    const [syntax] = (field && FLAGS.get(field)?.[value === false ? 1 : 0]) ?? [];
    const [, flag, valueName] = /(--[\w-]+)(?: <(\w+)>)?/.exec(syntax ?? '') ?? [];
    // The schema fills in its defaults.
    if (!flag || JSON.stringify(value) === JSON.stringify(field && defaultOf(field))) return [];
    if (!valueName) return [flag];
    return [flag, valueName === 'duration' ? durationOf(value as number) : [value].flat().join(',')];
  });
  const named = [...clusters, ...objects.flatMap((it) => (typeof it === 'string' ? it : wordsFor(it)))];
  return unmoor(kind, ...named, ...(kind === 'sweep' ? ['--delete'] : []), ...flags);
}

function defaultOf(field: Verb['body']['shape'][string]): unknown {
  return safeParse(field, undefined).data;
}
