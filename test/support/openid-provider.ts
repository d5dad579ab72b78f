import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import Provider from 'oidc-provider';

export interface Account {
  email: string;
  email_verified?: boolean;
  groups: string[];
  /** Its ID token has only its subject. */
  byUserInfo?: boolean;
}

/** A real OpenID provider on loopback. Its login page asks only for an account's name. */
export async function startProvider(client: object, accounts: Record<string, Account>) {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const issuer = `http://localhost:${(server.address() as any).port}`;
  const key = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' });
  const provider = new Provider(issuer, {
    clients: [client],
    jwks: { keys: [key] },
    pkce: { required: () => true },
    claims: { email: ['email', 'email_verified'], groups: ['groups'] },
    conformIdTokenClaims: false,
    features: { devInteractions: { enabled: false } },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    findAccount: (_, sub) => ({
      accountId: sub,
      claims: (use) => (use === 'id_token' && accounts[sub].byUserInfo ? { sub } : { sub, ...accounts[sub] }),
    }),
  });
  const idTokens: string[] = [];
  provider.on('grant.success', ({ body }) => idTokens.push(body.id_token));

  const answer = provider.callback();
  server.on('request', async (request, response) => {
    if (!request.url.startsWith('/interaction/')) return answer(request, response);
    if (request.method === 'GET')
      return response
        .setHeader('content-type', 'text/html')
        .end('<form method="post"><input name="account" aria-label="Account"></form>');
    const accountId = new URLSearchParams(await text(request)).get('account');
    const { params } = await provider.interactionDetails(request, response);
    const grant = new provider.Grant({ accountId, clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    await provider.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  });
  return { issuer, idTokens, stop: () => (server.closeAllConnections(), server.close()) };
}
