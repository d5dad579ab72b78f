// Times each of the console's screens on a small fleet and run, and then on large ones: node dist/bench/console.js
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import path from 'node:path';
import pLimit from 'p-limit';
import type { Browser, BrowserContext, Page } from 'playwright-core';
import { RemoteUnmoor, type Teardown } from '../client/index.js';
import { CLI } from '../io/package-root.js';
import { CLUSTER } from '../sandbox/stand-ins/karmada/kinds.js';
import { Arena } from './arena.js';
import { openBrowser } from './browser.js';
import { runBenchmark } from './rig.js';

const SIZES = [
  { clusters: 5, bindings: 100, wave: 4 },
  { clusters: 500, bindings: 10_000, wave: 100 },
] as const;
const [LOADS, MOST_RATIO, MOST_KIB] = [11, 2, 300];

/** A screen is usable once this shows, which it does only with its data. */
type Screen = [name: string, page: string, usable: string];
interface Timings {
  screens: Map<string, number>;
  /** Work that a person asks for, and that reads the whole hub or history. */
  actions: Map<string, number>;
  kib: number;
}

class Visitor {
  readonly timings: Timings = { screens: new Map(), actions: new Map(), kib: 0 };
  private cookies: Awaited<ReturnType<BrowserContext['cookies']>> = [];

  constructor(
    private readonly browser: Browser,
    private readonly url: string,
  ) {}

  async signIn(token: string): Promise<void> {
    await this.inNewWindow(async (page) => {
      await page.request.post(`${this.url}/v1/session`, { data: { token }, headers: { 'unmoor-console': '1' } });
      this.cookies = await page.context().cookies();
    });
  }

  async time(screens: Screen[]): Promise<void> {
    for (const [name, to, usable] of screens) {
      const times: number[] = [];
      while (times.length < LOADS) times.push(await this.load(to, usable));
      this.timings.screens.set(name, times.sort((a, b) => a - b)[(LOADS - 1) / 2] ?? NaN);
    }
  }

  async timeAction(name: string, work: () => Promise<unknown>): Promise<void> {
    const began = performance.now();
    await work();
    this.timings.actions.set(name, performance.now() - began);
  }

  /** With an empty cache. The page's own clock says when, as the driver looks only now and then. */
  load(to: string, usable: string): Promise<number> {
    return this.inNewWindow(async (page) => {
      await page.goto(this.url + to, { waitUntil: 'commit' });
      const shown = await page.waitForFunction(
        `document.querySelector(${JSON.stringify(usable)}) && performance.now()`,
      );
      await page.evaluate('document.fonts.ready');
      const bytes = await page.evaluate<number>(
        'performance.getEntries().reduce((sum, it) => sum + (it.transferSize ?? 0), 0)',
      );
      this.timings.kib = Math.max(this.timings.kib, bytes / 1024);
      return (await shown.jsonValue()) as number;
    });
  }

  private async inNewWindow<T>(work: (page: Page) => Promise<T>): Promise<T> {
    // The driver's own script needs `eval`.
    const context = await this.browser.newContext({ bypassCSP: true });
    context.setDefaultTimeout(600_000);
    await context.addCookies(this.cookies);
    return work(await context.newPage()).finally(() => context.close());
  }
}

/** With its worker, as by default. */
async function serve(folder: string, listen: string): Promise<{ url: string; stop: () => Promise<unknown> }> {
  const flags = ['--config', path.join(folder, 'unmoor.yaml'), '--state-dir', folder, '--listen', listen, '-o', 'json'];
  const server = spawn(process.execPath, [CLI, 'serve', ...flags], { stdio: ['ignore', 'pipe', 'ignore'] });
  const closed = once(server, 'close');
  const [output] = (await once(server.stdout, 'data')) as [Buffer];
  const { url } = JSON.parse(String(output)) as { url: string };
  return { url, stop: () => (server.kill(), closed) };
}

async function measure(browser: Browser, folder: string, size: (typeof SIZES)[number]): Promise<Timings> {
  const arena = await Arena.inSandbox('lean');
  let server: Awaited<ReturnType<typeof serve>> | undefined;
  try {
    await arena.prepare(size.bindings);
    // The taint keeps the workloads to the two members that exist.
    const taints = [{ key: 'example.com/reserved', effect: 'NoSchedule' }];
    await pLimit(8).map(
      Array.from({ length: size.clusters - 2 }, (_, index) => `site-${index}`),
      (name) =>
        arena.hub.api.create({
          ...CLUSTER,
          metadata: { name, labels: { env: 'edge' } },
          spec: { syncMode: 'Pull', id: name, taints },
        }),
    );
    await mkdir(folder);
    await writeFile(
      path.join(folder, 'unmoor.yaml'),
      JSON.stringify({ hubs: { bench: { kubeconfig: arena.hub.kubeconfig } } }),
    );
    server = await serve(folder, '127.0.0.1:0');
    const token = (await readFile(path.join(folder, 'api.token'), 'utf8')).trim();
    const [unmoor, visitor] = [new RemoteUnmoor({ server: server.url, token }), new Visitor(browser, server.url)];
    await visitor.signIn(token);

    const request = { cluster: arena.full.name, wave: size.wave, requireApproval: ['final' as const] };
    await visitor.timeAction('A preview', () => unmoor.planUnjoin(request));
    await visitor.timeAction('A search for orphans', () => unmoor.findOrphans({}));
    const { id } = await unmoor.unjoin(request);
    const run = `/runs/${id}`;
    async function reach(what: string, isThere: (teardown: Teardown) => unknown): Promise<void> {
      console.error(`${size.bindings} bindings: waiting for ${what}`);
      for await (const { teardown } of unmoor.watch(id)) if (isThere(teardown)) return;
      throw new Error(`The run ended before ${what}.`);
    }

    await reach('the plan gate', ({ gate }) => gate);
    await visitor.timeAction('A hub that the server does not watch yet', () => visitor.load('/fleet', '.clusters li'));
    await visitor.time([
      ['What needs me', '/', '.runs li'],
      ['Fleet', '/fleet', '.clusters li'],
      ['A cluster', `/fleet/clusters/${arena.full.name}`, '.placed li'],
      ['Start a run', `/fleet/start?kind=drain&clusters=${arena.full.name}`, 'form'],
      ['The plan gate', `${run}/gate`, '.bar button'],
      ['Plan', `${run}/plan`, '.flow'],
      ['Runs', '/runs', '.runs li'],
      ['Why', '/why', 'form'],
      ['Orphans', '/orphans', 'form'],
      ['Guards', '/guards', '.empty'],
      ['Schedules', '/schedules', '.empty'],
    ]);
    await unmoor.approve(id);
    await reach('a fifth to have moved', ({ counts }) => (counts['receipt.moved'] ?? 0) >= size.bindings / 5);
    await visitor.time([['Progress, while it moves', run, '.flow']]);
    await reach('the final gate', ({ gate }) => gate?.name === 'final');
    await visitor.time([
      ['Progress', run, '.flow'],
      ['The final gate', `${run}/gate`, '.bar button'],
      ['Events', `${run}/events`, '.events li'],
      ['Receipt', `${run}/receipt`, '.rows li'],
    ]);
    await server.stop();
    server = await serve(folder, new URL(server.url).host);
    await visitor.timeAction('A run that the server has not read yet', () =>
      visitor.load(`${run}/receipt`, '.rows li'),
    );
    return visitor.timings;
  } finally {
    await server?.stop();
    await arena.close();
  }
}

await runBenchmark(async ({ directory }) => {
  const browser = await openBrowser();
  const on = (size: (typeof SIZES)[number]): Promise<Timings> =>
    measure(browser, path.join(directory, `${size.bindings}`), size);
  try {
    const [small, large] = [await on(SIZES[0]), await on(SIZES[1])];
    const rowsOf = (part: 'screens' | 'actions'): { name: string; small: number; large: number; ratio: number }[] =>
      [...large[part]].map(([name, ms]) => {
        const base = small[part].get(name) ?? NaN;
        return { name, small: Math.round(base), large: Math.round(ms), ratio: Number((ms / base).toFixed(2)) };
      });
    console.table(rowsOf('screens'));
    console.table(rowsOf('actions'));
    console.log(`The largest first load, with its data: ${large.kib.toFixed(0)} KiB`);
    return [
      ...rowsOf('screens').flatMap(({ name, ratio }) =>
        ratio <= MOST_RATIO ? [] : [`${name} takes ${ratio} times as long`],
      ),
      ...(large.kib < MOST_KIB ? [] : [`the first load is ${large.kib.toFixed(0)} KiB`]),
    ];
  } finally {
    await browser.close();
  }
});
