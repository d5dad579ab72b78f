import { readFile, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import path from 'node:path';
import type { Browser, Locator, Page } from 'playwright-core';
import { Relay } from '../../sandbox/control-plane/relay.js';
import { freePorts, isLoopback } from '../../worker/ports.js';
import { openBrowser } from '../../bench/browser.js';
import { startCli } from './cli.js';
import { eventually } from './scenario.js';

const AXE = await readFile(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');
const DESK = { width: 1280, height: 900 };
const PHONE = { width: 375, height: 740 };

/** Browser windows that share no cookies. A test fails if one of them has an error, or loads from elsewhere. */
export class Windows {
  private browser: Browser;
  private faults: string[] = [];

  constructor() {
    beforeAll(async () => void (this.browser = await openBrowser()), 600_000);
    afterEach(async () => {
      await Promise.all(this.browser.contexts().map((context) => context.close()));
      expect(this.faults.splice(0)).toEqual([]);
    });
    afterAll(() => this.browser?.close());
  }

  async open(url: string) {
    const context = await this.browser.newContext({
      viewport: DESK,
      // Without a GPU, a spinner has the page drawn anew 60 times a second.
      reducedMotion: 'reduce',
      permissions: ['clipboard-read', 'clipboard-write'],
    });
    context.setDefaultTimeout(120_000);
    await context.route(
      ({ hostname }) => !isLoopback(hostname),
      (route) => (this.faults.push(`It loads ${route.request().url()}`), route.abort()),
    );
    const page = await context.newPage();
    page.on('pageerror', ({ message }) => this.faults.push(message));
    page.on('dialog', (dialog) => (this.faults.push(`A script ran: ${dialog.message()}`), dialog.dismiss()));
    // A refusal is no fault. A breach of the content security policy is.
    page.on('console', (message) => {
      if (message.type() === 'error' && !message.text().startsWith('Failed to load resource'))
        this.faults.push(message.text());
    });
    await page.goto(url);
    return page;
  }

  async signedIn(url: string, token: string) {
    const page = await this.open(url);
    await signIn(page, token);
    return page;
  }
}

export const button = (within: Page | Locator, name: string) => within.getByRole('button', { name, exact: true });
export const link = (within: Page | Locator, name: string | RegExp) => within.getByRole('link', { name, exact: true });
export const region = (page: Page, name: string) => page.getByRole('region', { name });
export const sees = (within: Page | Locator, text: string | RegExp) =>
  within.getByText(text).filter({ visible: true }).first().waitFor();

export async function signIn(page: Page, token: string) {
  await page.getByLabel('Token').fill(token);
  await button(page, 'Sign in with a token').click();
  await button(page, 'Sign out').waitFor();
}

/** Presses a button that asks first, fills its dialog's fields by their labels, and confirms. */
export async function confirm(page: Page, name: string, verb: string, fields: Record<string, string> = {}) {
  await button(page, name).click();
  const dialog = page.getByRole('dialog');
  for (const [label, value] of Object.entries(fields)) await dialog.getByLabel(label).fill(value);
  await button(dialog, verb).click();
  await dialog.waitFor({ state: 'detached' });
}

/** On a desk in light, and on a phone in dark: axe finds nothing, and nothing sticks out at the side. */
export async function expectAccessible(page: Page) {
  await page.locator('.loading').first().waitFor({ state: 'detached' });
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(AXE);
  for (const [size, colorScheme] of [
    [PHONE, 'dark'],
    [DESK, 'light'],
  ] as const) {
    await Promise.all([page.setViewportSize(size), page.emulateMedia({ colorScheme })]);
    const found = await page.evaluate(async () => {
      const runOnly = ['wcag2a', 'wcag2aa', 'wcag21a', 'wcag21aa', 'wcag22aa', 'best-practice'];
      // Describing each element that passes costs as much as checking it.
      const brief = { resultTypes: ['violations'], selectors: false };
      const { violations, passes } = await (window as any).axe.run({ runOnly, preload: false, ...brief });
      const { scrollWidth, clientWidth } = document.documentElement;
      return {
        violations: violations
          .filter(({ impact, tags }) => !tags.includes('best-practice') || ['serious', 'critical'].includes(impact))
          .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`)),
        hasChecked: passes.length > 0,
        overflow: scrollWidth - clientWidth,
      };
    });
    expect({ colorScheme, ...found }).toEqual({ colorScheme, violations: [], hasChecked: true, overflow: 0 });
  }
}

export const tokenOf = (name: string) => `secret-of-${name}`;

/** Writes each one's token file, and returns the config's entries for them. */
export function tokensIn(folder: string, roles: Record<string, string[]>) {
  return Promise.all(
    Object.entries(roles).map(async ([name, roles]) => {
      await writeFile(path.join(folder, `${name}.token`), tokenOf(name));
      return { name, roles, tokenFile: `${name}.token` };
    }),
  );
}

/** An address that is held from the start, and across restarts, as a load balancer's is. A port that is only found free may be lost. */
export class Front {
  url: string;
  private relay: Relay;

  constructor() {
    beforeAll(async () => {
      const [port] = await freePorts(1);
      await (this.relay = new Relay(port, 0)).open();
      this.url = `http://127.0.0.1:${port}`;
    });
    afterAll(() => this.relay?.close());
  }

  /** `unmoor serve` as a process of its own, behind this address. */
  async serve(stateDir: string, config: object, env = {}) {
    const file = path.join(stateDir, 'unmoor.yaml');
    await writeFile(file, JSON.stringify(config));
    const flags = ['--config', file, '--state-dir', stateDir, '--listen', '127.0.0.1:0', '--no-worker'];
    const { child, output, ended } = startCli(['serve', ...flags], env);
    const [, port] = await eventually('the server', () => {
      if (child.exitCode !== null) throw new Error(output.stderr);
      return /Serving .*:(\d+)\./.exec(output.stdout);
    });
    this.relay.targetPort = Number(port);
    return { output, stop: (signal?: NodeJS.Signals) => (child.kill(signal), ended) };
  }
}
export type Server = Awaited<ReturnType<Front['serve']>>;
