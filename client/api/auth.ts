import { createHash, timingSafeEqual } from 'node:crypto';
import type { FastifyRequest } from 'fastify';
import { readTextFile } from '../../io/text-file.js';
import type { ApiToken } from '../../model/api-config.js';
import { Refusal } from '../../model/refusal.js';
import type { Caller } from './caller.js';
import { Problem } from './problem.js';
import type { SignInLinks } from './sign-in/links.js';
import type { OpenId } from './sign-in/oidc.js';
import type { SealedCookie } from './sign-in/sealed-cookie.js';
import { CONSOLE_HEADER, refuseForgery, type Session } from './sign-in/session.js';
import type { TokenReviewer } from './token-review.js';

/** Digests have one length, so comparing them takes the same time whatever was sent. */
const digestOf = (token: string): Buffer => createHash('sha256').update(token).digest();

function readToken({ name, tokenFile }: ApiToken): Buffer {
  const token = readTextFile(tokenFile, 'BadConfig').trim();
  if (/^[!-~]+$/.test(token)) return digestOf(token);
  throw new Refusal('BadConfig', `${tokenFile}, the token of "${name}": expected one line of ASCII without spaces.`);
}

function bearerOf({ headers }: FastifyRequest): string | undefined {
  return /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1];
}

/** What can vouch for a caller besides the config's tokens. */
export interface OtherSources {
  reviewer?: TokenReviewer;
  oidc?: OpenId;
  links?: SignInLinks;
  sessions?: SealedCookie<Session>;
}

/** Says who a request is from. */
export class Authenticator {
  /** Refuses token files that cannot be used. */
  constructor(
    private readonly tokens: readonly ApiToken[],
    readonly sources: OtherSources = {},
  ) {
    const owners = new Map<string, string>();
    for (const token of tokens) {
      const digest = readToken(token).toString('hex');
      const owner = owners.get(digest);
      if (owner) throw new Refusal('BadConfig', `The API tokens "${owner}" and "${token.name}" are the same.`);
      owners.set(digest, token.name);
    }
  }

  get takesTokens(): boolean {
    return this.tokens.length > 0 || this.sources.reviewer !== undefined;
  }

  /** The caller, if no cluster has to be asked. */
  async recognize(request: FastifyRequest): Promise<Caller | undefined> {
    const { oidc, links } = this.sources;
    const given = await this.credentialsOf(request);
    if (!given) return undefined;
    if ('identity' in given) return oidc?.callerOf(given.identity);
    if ('link' in given) return links?.callerOf(given.link, request.headers[CONSOLE_HEADER]);
    // `demand` says why a token is no good, once the rate limit has admitted its sender.
    return this.knownOwnerOf(given.token).catch(() => undefined);
  }

  /** Throws a 401 or 403 unless the caller can be told. */
  async demand(request: FastifyRequest): Promise<Caller> {
    const given = await this.credentialsOf(request);
    if (given && 'token' in given) return this.ownerOf(given.token);
    const known = await this.recognize(request);
    if (known) return known;
    if (this.sources.sessions?.isIn(request)) throw new Problem(401, 'SessionEnded', 'The session has ended.');
    throw new Problem(401, 'NoToken', 'Send a bearer token.');
  }

  /** Throws a 401 for a token that nobody vouches for. */
  async ownerOf(token: string): Promise<Caller> {
    const owner = (await this.knownOwnerOf(token)) ?? (token && (await this.sources.reviewer?.review(token)));
    if (!owner) throw new Problem(401, 'BadToken', 'The bearer token is not known.');
    return owner;
  }

  private async credentialsOf(request: FastifyRequest): Promise<Session | undefined> {
    const token = bearerOf(request);
    if (token !== undefined) return { token };
    const session = await this.sources.sessions?.open(request);
    if (session) refuseForgery(request);
    return session;
  }

  private async knownOwnerOf(token: string): Promise<Caller | undefined> {
    const { oidc, reviewer } = this.sources;
    const known = this.configuredOwnerOf(token) ?? reviewer?.recall(token);
    const identity = known ? undefined : await oidc?.verify(token);
    return identity ? oidc?.callerOf(identity) : known;
  }

  /** The files are read each time, so that a token that is replaced or removed stops working at once. */
  private configuredOwnerOf(given: string): Caller | undefined {
    const digest = digestOf(given);
    const [token, rival] = this.tokens.filter((candidate) => {
      try {
        return timingSafeEqual(digest, readToken(candidate));
      } catch {
        return false;
      }
    });
    if (!token || rival) return undefined;
    const { name, roles, hubs } = token;
    return { name, authenticatedBy: 'API token', roles, grants: [{ roles, hubs }] };
  }
}
