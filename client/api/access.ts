import type { Config } from '../../config/config-file.js';
import type { Log } from '../../io/log.js';
import { DEFAULT_SESSION_MS, type Subject } from '../../model/api-config.js';
import { Authenticator } from './auth.js';
import { ownToken } from './own-token.js';
import type { SignInLinks } from './sign-in/links.js';
import { OpenId } from './sign-in/oidc.js';
import { type CookieSettings, SealedCookie } from './sign-in/sealed-cookie.js';
import { newSecret, sessionSecret } from './sign-in/secret.js';
import { type Session, sessionSchema } from './sign-in/session.js';
import { TokenReviewer } from './token-review.js';

/** Who can call a server, and how they show it. */
export interface Access {
  authenticator: Authenticator;
  sessions: SealedCookie<Session>;
  cookie: CookieSettings;
  /** All that have roles. A token is a `user`. */
  subjects: Subject[];
  /** Set if the config names no callers, so that the server has made a token. */
  tokenFile?: string;
}

type ApiSettings = Partial<Config['api']>;

export function namesCallers({ tokens = [], tokenReview, oidc }: ApiSettings): boolean {
  return tokens.length > 0 || (tokenReview ?? oidc) !== undefined;
}

export async function accessByConfig(api: ApiSettings, log: Log, stateDir?: string): Promise<Access> {
  const { tokenReview, publicUrl = '', tls, sessionLifetime = DEFAULT_SESSION_MS } = api;
  const own = namesCallers(api) ? undefined : await ownToken(stateDir);
  const tokens = own ? [own] : (api.tokens ?? []);
  const secure = tls !== undefined || publicUrl.startsWith('https:');
  const secret = await sessionSecret(stateDir);
  const cookie = { name: 'unmoor-session', secret, lifetimeMs: sessionLifetime, sameSite: 'strict', secure } as const;
  const sessions = new SealedCookie(sessionSchema, cookie);
  const [oidc, reviewer] = [
    api.oidc && new OpenId(api.oidc, publicUrl, log),
    tokenReview && new TokenReviewer(tokenReview, log),
  ];
  const subjects = [
    ...(api.oidc?.subjects ?? []),
    ...(tokenReview?.subjects ?? []),
    ...tokens.map(({ name, roles, hubs }) => ({ user: name, roles, hubs })),
  ];
  const authenticator = new Authenticator(tokens, { oidc, reviewer, sessions });
  return { authenticator, sessions, cookie, subjects, tokenFile: own?.tokenFile };
}

/** Nobody but those who have a link. */
export function accessByLinks(links: SignInLinks): Access {
  // Several such servers may run on one host, and a cookie knows no port.
  const name = `unmoor-session-${newSecret().slice(0, 8)}`;
  const cookie = {
    name,
    secret: newSecret(),
    lifetimeMs: DEFAULT_SESSION_MS,
    sameSite: 'strict',
    secure: false,
  } as const;
  const sessions = new SealedCookie(sessionSchema, cookie);
  return { authenticator: new Authenticator([], { links, sessions }), sessions, cookie, subjects: links.subjects };
}
