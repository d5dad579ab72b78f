import { fastifyStatic } from '@fastify/static';
import type { FastifyReply } from 'fastify';
import { inDist } from '../../../io/package-root.js';
import type { Api } from '../app.js';

const FOLDER = inDist('console');
/** The first segments of the console's own paths. */
const SCREENS = ['fleet', 'runs', 'why', 'orphans', 'guards', 'schedules'];
const POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'img', 'font', 'connect'].map((kind) => `${kind}-src 'self'`),
  "base-uri 'none'",
  "form-action 'self'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join('; ');

/** Serves the built console. Its files hold no data, so anybody may load them. Add it before the other routes. */
export async function addConsole(app: Api): Promise<void> {
  app.addHook('onSend', (_, reply, payload, next) => {
    reply.headers({
      'content-security-policy': POLICY,
      'x-content-type-options': 'nosniff',
      'referrer-policy': 'same-origin',
      'cross-origin-opener-policy': 'same-origin',
      'cross-origin-resource-policy': 'same-origin',
      'cache-control': (reply.statusCode < 400 && reply.getHeader('cache-control')) || 'no-store',
    });
    next(null, payload);
  });
  await app.register(fastifyStatic, { root: FOLDER, serve: false, preCompressed: true });

  const route = { config: { access: 'public', probe: true }, schema: { hide: true } } as const;
  // Never cached: two releases' pages have one size, and in an image may have one date.
  const uncached = { cacheControl: false, etag: false, lastModified: false };
  const page = (_: unknown, reply: FastifyReply): FastifyReply => reply.sendFile('index.html', uncached);
  for (const path of ['/', ...SCREENS.flatMap((it) => [`/${it}`, `/${it}/*`])]) app.get(path, route, page);
  // Their names have a hash of their content.
  app.get<{ Params: { name: string } }>('/assets/:name(^[\\w-]+\\.\\w+$)', route, ({ params }, reply) =>
    reply.sendFile(`assets/${params.name}`, { immutable: true, maxAge: '365d' }),
  );
}
