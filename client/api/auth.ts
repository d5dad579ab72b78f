import { createHash, timingSafeEqual } from 'node:crypto';
import type { FastifyRequest } from 'fastify';
import { readTextFile } from '../../activities/yaml-file.js';
import { API_ROLES, type ApiRole, type ApiToken } from '../../model/config.js';
import { Refusal } from '../../model/refusal.js';
import { localUser } from '../hub-access.js';
import { isLoopback } from './address.js';
import { Problem } from './problem.js';

export interface Caller {
  name: string;
  roles: readonly ApiRole[];
}

/** Digests have one length, so comparing them takes the same time whatever was sent. */
const digestOf = (token: string): Buffer => createHash('sha256').update(token).digest();

function readToken({ name, tokenFile }: ApiToken): Buffer {
  const token = readTextFile(tokenFile, 'BadConfig').trim();
  if (/^[!-~]+$/.test(token)) return digestOf(token);
  throw new Refusal('BadConfig', `${tokenFile}, the token of "${name}": expected one line of ASCII without spaces.`);
}

/** Says who a request is from. Without tokens, anyone on this machine is the local user. */
export class Authenticator {
  /** Refuses token files that cannot be used. */
  constructor(private readonly tokens: readonly ApiToken[]) {
    const owners = new Map<string, string>();
    for (const token of tokens) {
      const digest = readToken(token).toString('hex');
      const owner = owners.get(digest);
      if (owner) throw new Refusal('BadConfig', `The API tokens "${owner}" and "${token.name}" are the same.`);
      owners.set(digest, token.name);
    }
  }

  /** Throws a 401 or 403 unless the caller has the role. Every role includes `view`. */
  demand(request: FastifyRequest, role: ApiRole): Caller {
    const caller = this.tokens.length > 0 ? this.bearerOf(request) : this.localCaller(request);
    if (role === 'view' || caller.roles.includes(role)) return caller;
    throw new Problem(403, 'MissingRole', `The token "${caller.name}" lacks the role ${role}.`);
  }

  private localCaller({ hostname }: FastifyRequest): Caller {
    // A web page can reach a loopback port under a name of its own.
    if (isLoopback(hostname)) return { name: localUser(), roles: API_ROLES };
    throw new Problem(403, 'NotLocal', 'Without api.tokens, this server answers only to localhost or its address.');
  }

  /** The files are read each time, so that a token that is replaced or removed stops working at once. */
  private bearerOf({ headers }: FastifyRequest): Caller {
    const [, given] = /^Bearer +(\S+)$/i.exec(headers.authorization ?? '') ?? [];
    if (given === undefined) throw new Problem(401, 'NoToken', 'Send a bearer token.');
    const digest = digestOf(given);
    const [token, rival] = this.tokens.filter((candidate) => {
      try {
        return timingSafeEqual(digest, readToken(candidate));
      } catch {
        return false;
      }
    });
    if (!token || rival) throw new Problem(401, 'BadToken', 'The bearer token is not known.');
    return { name: token.name, roles: token.roles };
  }
}
