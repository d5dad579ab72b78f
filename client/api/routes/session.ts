import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import type { Log } from '../../../io/log.js';
import type { Access } from '../access.js';
import type { Api } from '../app.js';
import { Problem } from '../problem.js';
import { signedInSchema, signInSchema } from '../schemas/views.js';
import { attemptSchema, CALLBACK_PATH, type OpenId } from '../sign-in/oidc.js';
import { SealedCookie } from '../sign-in/sealed-cookie.js';
import { refuseForgery } from '../sign-in/session.js';

const ATTEMPT_MS = 900_000;
const config = { access: 'public' } as const;
const credentials = z.strictObject({
  token: z.string().max(16_384).optional().describe('A bearer token.'),
  code: z.string().max(200).optional().describe('From the link that `unmoor ui` printed.'),
});

type SessionParts = Access & { publicUrl?: string; log: Log };

export function addSessionRoutes(app: Api, parts: SessionParts): void {
  const { authenticator, sessions } = parts;
  const { oidc, links } = authenticator.sources;

  app.get(
    '/v1/session',
    {
      config,
      schema: {
        operationId: 'getSignIn',
        summary: 'The ways to sign in to the console',
        response: { 200: signInSchema },
      },
    },
    () => ({ oidc: oidc !== undefined, token: authenticator.takesTokens, link: links !== undefined }),
  );

  app.post(
    '/v1/session',
    {
      config,
      schema: {
        operationId: 'signIn',
        summary: 'Exchange a token, or the code of a link, for a session cookie',
        body: credentials,
        response: { 200: signedInSchema },
      },
    },
    async (request, reply) => {
      refuseForgery(request);
      const { token = '', code } = request.body;
      if (code !== undefined && links) {
        const { session, proof } = links.redeem(code);
        await sessions.set(reply, { link: session });
        return { proof };
      }
      refuseWithoutRole(await authenticator.ownerOf(token.trim()));
      await sessions.set(reply, { token: token.trim() });
      return {};
    },
  );

  app.delete(
    '/v1/session',
    {
      config,
      schema: { operationId: 'signOut', summary: 'Remove the session cookie', response: { 200: z.object({}) } },
    },
    async (request, reply) => {
      refuseForgery(request);
      const session = await sessions.open(request);
      if (session && 'link' in session) links?.end(session.link);
      sessions.clear(reply);
      return {};
    },
  );

  addCodeFlow(app, parts, oidc);
}

function refuseWithoutRole(caller?: { name: string; roles: readonly string[] }): void {
  if (caller?.roles.length) return;
  throw new Problem(403, 'MissingRole', `"${caller?.name}" has no role here.`);
}

function addCodeFlow(app: Api, { sessions, cookie, publicUrl, log }: SessionParts, oidc?: OpenId): void {
  // The provider's redirect comes from another site, so a strict cookie would not come with it.
  const settings = { ...cookie, name: 'unmoor-sign-in', sameSite: 'lax', lifetimeMs: ATTEMPT_MS } as const;
  const attempts = new SealedCookie(attemptSchema, settings);
  const response = { 302: z.string() };
  const configured = (): OpenId => {
    if (oidc) return oidc;
    throw new Problem(404, 'NoSuchRoute', 'The config has no api.oidc.');
  };
  /** The page gets a code, and has its own words for it: a link must not put a stranger's on the sign-in page. */
  const backTo = (reply: FastifyReply, to: string) => (error: unknown) => {
    if (!(error instanceof Problem) || !oidc) throw error;
    log(`Warning: a sign-in failed: ${error.message}`, 'warn');
    return reply.redirect(`${publicUrl}${to}#failed=${error.code}`);
  };

  app.get(
    '/v1/session/provider',
    {
      config,
      schema: {
        operationId: 'beginSignIn',
        summary: 'Send a browser to the OpenID provider',
        querystring: z.object({
          to: z
            .string()
            .regex(/^\/[!"$-~]{0,1500}$/, 'expected a path of the console')
            .default('/'),
        }),
        response,
      },
    },
    async ({ query: { to } }, reply) => {
      const begin = async (): Promise<FastifyReply> => {
        const { url, attempt } = await configured().begin(to);
        await attempts.set(reply, attempt);
        return reply.redirect(url);
      };
      return begin().catch(backTo(reply, to));
    },
  );

  app.get(
    CALLBACK_PATH,
    { config, schema: { operationId: 'finishSignIn', summary: 'Where the OpenID provider sends it back', response } },
    async (request, reply) => {
      const attempt = await attempts.open(request);
      attempts.clear(reply);
      const finish = async (): Promise<FastifyReply> => {
        if (!attempt) throw new Problem(400, 'SignInFailed', 'It took too long, or did not begin at api.publicUrl.');
        const identity = await configured().finish(request.url, attempt);
        refuseWithoutRole(configured().callerOf(identity));
        await sessions.set(reply, { identity });
        return reply.redirect(`${publicUrl}${attempt.to}`);
      };
      return finish().catch(backTo(reply, attempt?.to ?? '/'));
    },
  );
}
