import { once } from 'node:events';
import type { FastifyReply } from 'fastify';
import { resultFor } from '../../model/wording.js';
import { audienceOf } from './audience.js';

export const EVENT_STREAM = 'text/event-stream';

/** One response of server-sent events. It begins with its first write, so that until then it can still be a refusal. */
export class EventStream {
  begun = false;
  private readonly ending = new AbortController();
  /** Aborts when either side ends the stream. */
  readonly signal: AbortSignal = this.ending.signal;
  readonly ended: Promise<unknown> = once(this.signal, 'abort');

  constructor(private readonly reply: FastifyReply) {
    reply.raw.once('close', () => this.end());
    if (reply.raw.destroyed) this.end();
  }

  /** Waits for a slow reader, so that nothing piles up for it. */
  async send(event: string, data: object, id?: string): Promise<void> {
    const worded = event === 'history' ? data : resultFor(audienceOf(this.reply.request), data);
    // JSON has no line breaks, so no text in it can pass for a field.
    if (this.write(`event: ${event}\n${id ? `id: ${id}\n` : ''}data: ${JSON.stringify(worded)}\n\n`)) return;
    await once(this.reply.raw, 'drain', { signal: this.signal }).catch(() => undefined);
  }

  /** Keeps proxies from closing a stream that waits at a gate. */
  keepAlive(): void {
    this.write(':\n\n');
  }

  end(): void {
    if (this.begun && !this.signal.aborted) this.reply.raw.end();
    this.ending.abort();
  }

  private write(text: string): boolean {
    if (this.signal.aborted) return true;
    if (!this.begun) {
      this.begun = true;
      this.reply.hijack().raw.writeHead(200, {
        'content-type': EVENT_STREAM,
        'cache-control': 'no-store',
        // nginx would otherwise hold events back.
        'x-accel-buffering': 'no',
        connection: 'close',
      });
    }
    return this.reply.raw.write(text);
  }
}
