import { once } from 'node:events';
import { Option } from 'commander';
import { LOG_FORMATS } from '../../worker/log.js';
import { DEFAULT_LISTEN } from '../api/address.js';
import type { Check } from '../doctor/check.js';
import { completionScript, type Shell, SHELLS } from './completion.js';
import { EXIT } from './exit-codes.js';
import { NO_WORKER, repeatable } from './flags.js';
import type { Handler, Subcommand } from './invocation.js';

const MARKS = { ok: '✓', warn: '!', fail: '✗' };

function renderChecks(checks: Check[]): string[] {
  const lines = checks.flatMap(({ name, hub, status, message }, index) => [
    ...(hub !== undefined && hub !== checks[index - 1]?.hub ? ['', `Hub ${hub}`] : []),
    `${MARKS[status]} ${name.padEnd(10)} ${message}`,
  ]);
  const count = (wanted: Check['status']): number => checks.filter(({ status }) => status === wanted).length;
  return [...lines, '', `${count('ok')} passed, ${count('warn')} warned, ${count('fail')} failed.`];
}

const doctor: Handler = async ({ terminal, flags }) => {
  const { diagnose } = await import('../doctor/index.js');
  const diagnosis = await diagnose({ ...flags, metricsUrls: flags.metricsUrl, prometheusUrl: flags.prometheus });
  terminal.result(diagnosis, renderChecks(diagnosis.checks));
  return diagnosis.ok ? EXIT.ok : EXIT.failed;
};

const worker: Handler = async ({ unmoor, terminal, flags, signal }) => {
  const { hubsAt, locateHub } = await import('../hub-access.js');
  const { takeOnHubs } = await import('../served-hubs.js');
  const hubs = hubsAt(flags);
  if (hubs.length === 1 && !locateHub(hubs[0] ?? {}).config) await unmoor.work(hubs[0]);
  else await takeOnHubs(hubs, (hub) => unmoor.work(hub), terminal.log, signal);
  const { stopped } = await unmoor.work();
  const location = await unmoor.location();
  terminal.result(location, [
    `Working for the hubs in ${location.stateDir}, on Temporal at ${location.address}. Ctrl-C stops.`,
  ]);
  if (!signal.aborted) await Promise.race([stopped, once(signal, 'abort')]);
  return EXIT.ok;
};

const ui: Handler = async (invocation) => (await import('./ui.js')).ui(invocation);

const serve: Handler = async ({ terminal, flags, signal }) => {
  const { startServer } = await import('../api/serve.js');
  const server = await startServer({ ...flags, metricsUrls: flags.metricsUrl, log: terminal.log });
  try {
    const { url, hubs, tokenFile } = server;
    const token = tokenFile ? [`The config has no api.tokens. A token with every role is in ${tokenFile}`] : [];
    terminal.result({ url, hubs, tokenFile }, [
      ...token,
      `Serving ${hubs.join(', ') || 'no hub'} at ${url}. Ctrl-C stops.`,
    ]);
    if (!signal.aborted) await Promise.race([server.failed, once(signal, 'abort')]);
    return EXIT.ok;
  } finally {
    await server.stop();
  }
};

const completion: Handler = ({ program, terminal }, shell) => {
  const lines = completionScript(program, shell as Shell);
  terminal.result({ shell, script: `${lines.join('\n')}\n` }, lines);
  return Promise.resolve(EXIT.ok);
};

const demo: Handler = async (invocation) => (await import('./demo/index.js')).demo(invocation);

const metricsUrl = (help: string): Option => new Option('--metrics-url <url>', help).argParser(repeatable);
const logFormat = new Option('--log-format <format>', 'json: one record a line on stderr')
  .choices(LOG_FORMATS)
  .default('text')
  .env('UNMOOR_LOG_FORMAT');

export const commands = {
  worker: { run: worker, options: [logFormat] },
  serve: {
    run: serve,
    options: [
      new Option(
        '--listen <host:port>',
        'any address but loopback needs api.tokens, api.tokenReview or api.oidc in the config',
      ).default(DEFAULT_LISTEN),
      NO_WORKER,
      metricsUrl("the controller's metrics, for a single hub (repeatable)"),
      logFormat,
    ],
  },
  doctor: {
    run: doctor,
    options: [
      metricsUrl("a metrics page to check besides the config's (repeatable)"),
      new Option('--prometheus <url>', 'a Prometheus to check'),
    ],
  },
  completion: { run: completion, choices: SHELLS },
  ui: { run: ui, options: [new Option('--no-browser', 'only print the link')] },
  demo: {
    run: demo,
    options: [
      new Option('--roll', 'take both members through a maintenance instead'),
      new Option('--console', 'serve the console on a varied fleet instead, until Ctrl-C').conflicts('roll'),
    ],
  },
} satisfies Record<string, Subcommand>;
