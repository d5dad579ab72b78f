import { createHash, timingSafeEqual } from 'node:crypto';
import type { FastifyRequest } from 'fastify';
import { readTextFile } from '../../activities/yaml-file.js';
import { API_ROLES, type ApiRole, type ApiToken } from '../../model/api-config.js';
import { Refusal } from '../../model/refusal.js';
import { localUser } from '../hub-access.js';
import { isLoopback } from './address.js';
import { Problem } from './problem.js';
import type { TokenReviewer } from './token-review.js';

export interface Caller {
  name: string;
  /** For the receipt. */
  authenticatedBy: string;
  roles: readonly ApiRole[];
}

/** Digests have one length, so comparing them takes the same time whatever was sent. */
const digestOf = (token: string): Buffer => createHash('sha256').update(token).digest();

function readToken({ name, tokenFile }: ApiToken): Buffer {
  const token = readTextFile(tokenFile, 'BadConfig').trim();
  if (/^[!-~]+$/.test(token)) return digestOf(token);
  throw new Refusal('BadConfig', `${tokenFile}, the token of "${name}": expected one line of ASCII without spaces.`);
}

/** Throws a 403 unless the caller has one of the roles. Every role includes `view`. */
export function demandRole(caller: Caller, roles: readonly ApiRole[], purpose = ''): void {
  if (caller.roles.some((role) => roles.includes(role) || roles.includes('view'))) return;
  throw new Problem(403, 'MissingRole', `"${caller.name}" lacks the role ${roles.join(' or ')}${purpose}.`);
}

function bearerOf({ headers }: FastifyRequest): string | undefined {
  return /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1];
}

/** A web page can reach a loopback port, also under a name of its own. Browsers say where their requests come from. */
function isFromWebPage({ hostname, headers }: FastifyRequest): boolean {
  return !isLoopback(hostname) || headers.origin !== undefined || (headers['sec-fetch-site'] ?? 'none') !== 'none';
}

/** Says who a request is from. Without tokens or a reviewer, any program on this machine is the local user. */
export class Authenticator {
  readonly asksForTokens: boolean;

  /** Refuses token files that cannot be used. */
  constructor(
    private readonly tokens: readonly ApiToken[],
    private readonly reviewer?: TokenReviewer,
  ) {
    this.asksForTokens = tokens.length > 0 || reviewer !== undefined;
    const owners = new Map<string, string>();
    for (const token of tokens) {
      const digest = readToken(token).toString('hex');
      const owner = owners.get(digest);
      if (owner) throw new Refusal('BadConfig', `The API tokens "${owner}" and "${token.name}" are the same.`);
      owners.set(digest, token.name);
    }
  }

  /** The caller, if no other server has to be asked. */
  recognize(request: FastifyRequest): Caller | undefined {
    if (!this.asksForTokens) {
      const authenticatedBy = 'nothing: the API on loopback, without tokens';
      return isFromWebPage(request) ? undefined : { name: localUser(), authenticatedBy, roles: API_ROLES };
    }
    const given = bearerOf(request);
    return given === undefined ? undefined : (this.ownerOf(given) ?? this.reviewer?.recall(given));
  }

  /** Throws a 401 or 403 unless the caller can be told. */
  async demand(request: FastifyRequest): Promise<Caller> {
    const [known, given] = [this.recognize(request), bearerOf(request)];
    if (known) return known;
    if (!this.asksForTokens) {
      const detail = 'Without api.tokens, this server answers only to localhost or its address, and to no web page.';
      throw new Problem(403, 'NotLocal', detail);
    }
    if (given === undefined) throw new Problem(401, 'NoToken', 'Send a bearer token.');
    const reviewed = await this.reviewer?.review(given);
    if (!reviewed) throw new Problem(401, 'BadToken', 'The bearer token is not known.');
    return reviewed;
  }

  /** The files are read each time, so that a token that is replaced or removed stops working at once. */
  private ownerOf(given: string): Caller | undefined {
    const digest = digestOf(given);
    const [token, rival] = this.tokens.filter((candidate) => {
      try {
        return timingSafeEqual(digest, readToken(candidate));
      } catch {
        return false;
      }
    });
    return token && !rival ? { name: token.name, authenticatedBy: 'API token', roles: token.roles } : undefined;
  }
}
