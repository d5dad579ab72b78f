import { Refusal } from '../model/refusal.js';
import { type Audience, resultFor, sentenceFor } from '../model/wording.js';

/** The same client, but what it returns, yields and refuses is worded for that audience. */
export function worded<Client extends object>(client: Client, audience: Audience): Client {
  if (audience.wording === 'cli') return client;
  const refuse = (error: unknown): never => {
    if (error instanceof Refusal) error.message = sentenceFor(audience, error.message);
    throw error;
  };
  async function* updates(source: AsyncIterable<unknown>): AsyncGenerator<unknown> {
    try {
      for await (const update of source) yield resultFor(audience, update);
    } catch (error) {
      refuse(error);
    }
  }
  return new Proxy(client, {
    get(_, name) {
      const member: unknown = Reflect.get(client, name);
      if (typeof member !== 'function' || name === 'constructor') return member;
      return (...args: unknown[]): unknown => {
        const result: unknown = Reflect.apply(member, client, args);
        if (result instanceof Promise) return result.then((value: unknown) => resultFor(audience, value), refuse);
        return Symbol.asyncIterator in Object(result) ? updates(result as AsyncIterable<unknown>) : result;
      };
    },
  });
}
