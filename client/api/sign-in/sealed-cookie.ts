import { hkdfSync } from 'node:crypto';
import type { CookieSerializeOptions } from '@fastify/cookie';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { EncryptJWT, jwtDecrypt } from 'jose';
import type { z } from 'zod';
import { Problem } from '../problem.js';

/** A browser drops a longer one without a word. */
const MOST_BYTES = 4000;

export interface CookieSettings {
  name: string;
  secret: string;
  lifetimeMs: number;
  sameSite: 'strict' | 'lax';
  /** The server is reached by HTTPS alone. */
  secure: boolean;
}

/** An encrypted cookie that holds all of its state, so that any replica with the secret can open it. */
export class SealedCookie<T extends object> {
  private readonly name: string;
  private readonly key: Uint8Array;
  private readonly attributes: CookieSerializeOptions;

  constructor(
    private readonly schema: z.ZodType<T>,
    private readonly settings: CookieSettings,
  ) {
    const { name, secret, sameSite, secure } = settings;
    // With the prefix, a neighbouring host cannot set it.
    this.name = secure ? `__Host-${name}` : name;
    this.key = new Uint8Array(hkdfSync('sha256', secret, '', name, 32));
    this.attributes = { httpOnly: true, path: '/', sameSite, secure };
  }

  isIn({ cookies }: FastifyRequest): boolean {
    return cookies[this.name] !== undefined;
  }

  /** Undefined if it is missing, has expired, or is not this server's. */
  async open({ cookies }: FastifyRequest): Promise<T | undefined> {
    const opened = await jwtDecrypt(cookies[this.name] ?? '', this.key).catch(() => undefined);
    return this.schema.safeParse(opened?.payload.content).data;
  }

  async set(reply: FastifyReply, content: T): Promise<void> {
    const { lifetimeMs } = this.settings;
    const sealed = await new EncryptJWT({ content })
      .setProtectedHeader({ alg: 'dir', enc: 'A256GCM' })
      .setExpirationTime(new Date(Date.now() + lifetimeMs))
      .encrypt(this.key);
    if (sealed.length > MOST_BYTES) throw new Problem(400, 'SignInFailed', 'The sign-in does not fit in a cookie.');
    // A proxy may have ended TLS.
    const secure = this.settings.secure || reply.request.headers.origin?.startsWith('https:');
    reply.setCookie(this.name, sealed, { ...this.attributes, secure, maxAge: Math.ceil(lifetimeMs / 1000) });
  }

  clear(reply: FastifyReply): void {
    reply.clearCookie(this.name, this.attributes);
  }
}
