import { RateLimiterMemory, RateLimiterRes } from 'rate-limiter-flexible';
import { Problem } from './problem.js';

export class RateLimit {
  private readonly counts: RateLimiterMemory;

  constructor(private readonly perMinute: number) {
    this.counts = new RateLimiterMemory({ points: perMinute, duration: 60 });
  }

  /** Throws a 429 once the sender has had its share of the minute. */
  async admit(sender: string): Promise<void> {
    await this.counts.consume(sender).catch((refused: unknown) => {
      if (!(refused instanceof RateLimiterRes)) throw refused;
      const seconds = Math.max(1, Math.ceil(refused.msBeforeNext / 1000));
      const detail = `Too many requests: the limit is ${this.perMinute} a minute. Try again in ${seconds} s.`;
      throw new Problem(429, 'TooManyRequests', detail, seconds);
    });
  }
}
