import { createRemoteJWKSet, decodeJwt, errors, jwtVerify, type JWTVerifyGetKey } from 'jose';
import * as client from 'openid-client';
import { z } from 'zod';
import type { Log } from '../../../io/log.js';
import { hideFromLog } from '../../../io/secrets.js';
import { readTextFile } from '../../../io/text-file.js';
import type { OidcConfig } from '../../../model/api-config.js';
import { messageOf, Refusal } from '../../../model/refusal.js';
import { personSchema } from '../../../model/request.js';
import { type Caller, callerAmong } from '../caller.js';
import { Problem } from '../problem.js';

export const CALLBACK_PATH = '/v1/session/callback';
const ANSWER_WITHIN_SECONDS = 10;

/** Who the provider says that somebody is. */
export const identitySchema = z.object({
  issuer: z.string(),
  clientId: z.string(),
  name: z.string(),
  groups: z.array(z.string()),
});
export type Identity = z.infer<typeof identitySchema>;

/** What a browser keeps while it is at the provider. */
export const attemptSchema = z.object({ verifier: z.string(), state: z.string(), nonce: z.string(), to: z.string() });
export type Attempt = z.infer<typeof attemptSchema>;

const groupsSchema = z.union([z.array(z.string()), z.string().transform((it) => [it])]).catch([]);
const refused = (why: string): Problem => new Problem(403, 'SignInFailed', why);

/** An OpenID provider: the code flow for the console, and its ID tokens as bearer tokens for the API. */
export class OpenId {
  private discovery?: Promise<{ provider: client.Configuration; keys: JWTVerifyGetKey }>;
  private readonly secret?: string;

  constructor(
    private readonly config: OidcConfig,
    private readonly publicUrl: string,
    private readonly log: Log,
  ) {
    this.secret = config.clientSecretFile && readTextFile(config.clientSecretFile, 'BadConfig').trim();
    if (this.secret === '')
      throw new Refusal('BadConfig', `${config.clientSecretFile}, the client's secret, is empty.`);
    hideFromLog(this.secret ?? '');
  }

  async begin(to: string): Promise<{ url: string; attempt: Attempt }> {
    const [verifier, state, nonce] = [client.randomPKCECodeVerifier(), client.randomState(), client.randomNonce()];
    const url = client.buildAuthorizationUrl((await this.discover()).provider, {
      redirect_uri: this.publicUrl + CALLBACK_PATH,
      scope: [...new Set(['openid', ...this.config.scopes])].join(' '),
      code_challenge: await client.calculatePKCECodeChallenge(verifier),
      code_challenge_method: 'S256',
      state,
      nonce,
    });
    return { url: url.href, attempt: { verifier, state, nonce, to } };
  }

  /** `path` is the callback's, with the provider's answer in its query. */
  async finish(path: string, { verifier, state, nonce }: Attempt): Promise<Identity> {
    const { provider } = await this.discover();
    const { nameClaim, groupsClaim } = this.config;
    const checks = { pkceCodeVerifier: verifier, expectedState: state, expectedNonce: nonce };
    const exchange = async (): Promise<Record<string, unknown>> => {
      const tokens = await client.authorizationCodeGrant(provider, new URL(path, this.publicUrl), checks);
      const claims = tokens.claims() as client.IDToken;
      // Some providers keep all but the subject for the UserInfo endpoint.
      const isWhole = (nameClaim in claims && groupsClaim in claims) || !provider.serverMetadata().userinfo_endpoint;
      return isWhole
        ? claims
        : { ...(await client.fetchUserInfo(provider, tokens.access_token, claims.sub)), ...claims };
    };
    const claims = await exchange().catch((error: unknown) => {
      throw refused(
        `The provider did not confirm the sign-in: ${(error as { error?: string }).error ?? messageOf(error)}.`,
      );
    });
    return this.identityIn(claims);
  }

  /** Undefined for anything but a good ID token of this provider, for this client. */
  async verify(token: string): Promise<Identity | undefined> {
    const { issuer, clientId } = this.config;
    const stated = issuerOf(token);
    if (stated?.replace(/\/$/, '') !== issuer.replace(/\/$/, '')) return undefined;
    const { provider, keys } = await this.discover();
    const expected = { issuer: provider.serverMetadata().issuer, audience: clientId, requiredClaims: ['exp'] };
    const verified = await jwtVerify(token, keys, expected).catch((error: unknown) => {
      const isTheTokens = error instanceof errors.JOSEError && !/JWKS_(TIMEOUT|INVALID)|GENERIC/.test(error.code);
      if (isTheTokens) return undefined;
      throw this.unreachable(error);
    });
    return verified && this.identityIn(verified.payload);
  }

  callerOf({ issuer, clientId, name, groups }: Identity): Caller | undefined {
    const isOwn = issuer === this.config.issuer && clientId === this.config.clientId;
    return isOwn ? callerAmong(this.config.subjects, name, groups, 'OpenID Connect') : undefined;
  }

  private identityIn(claims: Record<string, unknown>): Identity {
    const { issuer, clientId, nameClaim, groupsClaim, subjects } = this.config;
    const name = personSchema.safeParse(claims[nameClaim]).data;
    if (!name) throw refused(`The provider gives no claim "${nameClaim}" for this account.`);
    // Anybody could have typed it, and would pass for its owner. Some providers say so as text.
    if (nameClaim === 'email' && String(claims.email_verified) === 'false')
      throw refused("The provider has not verified this account's e-mail address.");
    // A person may be in more groups than a cookie holds.
    const groups = groupsSchema.parse(claims[groupsClaim]).filter((it) => subjects.some(({ group }) => group === it));
    return { issuer, clientId, name, groups };
  }

  /** On first use, so that a provider which is down stops neither the server nor those with other tokens. */
  private discover(): NonNullable<OpenId['discovery']> {
    const [issuer, { clientId }, { secret }] = [new URL(this.config.issuer), this.config, this];
    // The config admits plain HTTP on loopback alone.
    const execute = issuer.protocol === 'http:' ? [client.allowInsecureRequests] : [];
    const authentication = secret ? basicAuthentication(clientId, secret) : client.None();
    return (this.discovery ??= client
      .discovery(issuer, clientId, undefined, authentication, { execute, timeout: ANSWER_WITHIN_SECONDS })
      .then((provider) => ({ provider, keys: createRemoteJWKSet(new URL(provider.serverMetadata().jwks_uri ?? '')) }))
      .catch((error: unknown) => {
        this.discovery = undefined;
        throw this.unreachable(error);
      }));
  }

  private unreachable(error: unknown): Problem {
    this.log(`Warning: the OpenID provider ${this.config.issuer} cannot be used: ${messageOf(error)}`, 'warn');
    return new Problem(
      503,
      'ProviderUnreachable',
      "The OpenID provider cannot be used now. The server's log says why.",
    );
  }
}

/** The library's own also escapes `-` and `.`, which Google does not unescape. */
function basicAuthentication(...credentials: [id: string, secret: string]): client.ClientAuth {
  const value = `Basic ${btoa(credentials.map(encodeURIComponent).join(':'))}`;
  return (_server, _client, _body, headers) => headers.set('authorization', value);
}

function issuerOf(token: string): string | undefined {
  try {
    return z.string().parse(decodeJwt(token).iss);
  } catch {
    return undefined;
  }
}
