import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { Browser } from 'playwright-core';
import { layoutOf } from '../../worker/embedded/layout.js';
import { openBrowser } from '../../bench/browser.js';
import { eventually, Scenario } from '../support/scenario.js';

const s = new Scenario();
let browser: Browser;
beforeAll(async () => void (browser = await openBrowser()), 600_000);
afterAll(() => browser?.close());

test('the link that the CLI prints shows the step, the blocker and the signal that answers the gate', async () => {
  await s.propagate([s.app('checkout')], { placement: { clusterAffinity: { clusterNames: ['member1'] } } });
  const marked = '<b>CHG-1042</b> [link](/) `x`';
  const { UNMOOR_TEST_SCREENSHOT: screenshot } = process.env;
  const id = await s.unjoin({ by: 'platform-team', reason: screenshot ? 'CHG-1042: retire the site' : marked });
  await s.blockedOn(id, 'NoPlacement');
  const { gate, blockers, hub } = await s.atGate(id, 'outage');

  const query = `UnmoorHub = '${hub}' AND UnmoorTarget = 'member1' AND UnmoorStep = 'evict-bindings' AND UnmoorGate = 'outage'`;
  await eventually('a search to find it', async () => (await s.temporal.workflow.count(query)).count === 1);
  const handle = s.temporal.workflow.getHandle(id);
  expect(await (await handle.describe()).staticSummary()).toBe(`Unjoin \`member1\` from \`${hub}\``);

  const [, link] = /^Temporal UI: (.*)$/m.exec((await s.cli('resume', id, '--detach')).stderr);
  const page = await browser.newPage({ viewport: { width: 1800, height: 1420 }, reducedMotion: 'reduce' });
  s.afterTest(() => page.close());
  page.setDefaultTimeout(120_000);
  // The UI asks its makers for news and versions.
  await page.route(
    ({ origin }) => origin !== new URL(link).origin,
    (route) => route.abort(),
  );
  await page.goto(link);
  await page.getByText('Check the cordon').first().waitFor();
  await page.getByText('User Metadata').first().click();
  const shown = await eventually('the details', async () => {
    const texts = await Promise.all(page.frames().map((frame) => frame.locator('body').innerText()));
    return texts.find((text) => text.includes('Blockers'));
  });
  if (screenshot) await page.screenshot({ path: screenshot });
  expect(shown).toContain('evict-bindings: running, 0 of 1');
  expect(shown).toContain(`Deployment ${s.ns}/checkout`);
  expect(shown).toContain(`Next: ${blockers[0].remedy}`);
  if (!screenshot) expect(shown).toContain(marked);

  const answer = JSON.parse(/\{"gate".*?\}/.exec(shown)[0]);
  const { code } = (await s.cli('status', id)).json.gate.signal;
  expect([answer.code, shown]).toEqual(['CODE', expect.not.stringContaining(code)]);
  // The request that the UI's own form makes, from the UI's own page.
  const input = {
    payloads: [{ metadata: { encoding: btoa('json/plain') }, data: btoa(JSON.stringify({ ...answer, code })) }],
  };
  await page.evaluate(
    ([url, body]) => {
      const headers = { 'x-csrf-token': /_csrf=([^;]*)/.exec(document.cookie)?.[1] ?? '' };
      return fetch(url, { method: 'POST', headers, body });
    },
    [`/api/v1/namespaces/unmoor/workflows/${id}/signal/reject`, JSON.stringify({ input })],
  );
  expect((await s.ended(id)).cancel).toMatchObject({ rejectedGate: gate.name, by: 'YOUR NAME' });
  const open = "UnmoorTarget = 'member1' AND UnmoorGate IS NULL AND UnmoorStep IS NULL";
  await eventually('the step and gate to be unset', async () => (await s.temporal.workflow.count(open)).count === 1);
});

test('a page of another origin can neither read nor write, even under a name that leads to loopback', async () => {
  const id = await s.unjoin({ approve: [] });
  const { gate } = await s.atGate(id, 'plan');
  const ports = JSON.parse(await readFile(layoutOf(s.stateDir).portsFile, 'utf8'));
  const site = createServer((_, response) => response.end('a page')).listen(0, '127.0.0.1');
  await once(site, 'listening');
  s.afterTest(() => site.close().closeAllConnections());
  const page = await browser.newPage();
  s.afterTest(() => page.close());
  await page.goto(`http://127.0.0.1:${(site.address() as any).port}/`);
  const route = `/api/v1/namespaces/unmoor/workflows/${id}`;
  const answer = JSON.stringify({ input: [{ gate: gate.name, digest: gate.digest, by: 'a page' }] });
  const attempt = (base: string) =>
    page.evaluate(
      async ([url, answer]) => {
        for (const [action, body] of [
          ['signal/approve', answer],
          ['cancel', '{}'],
          ['terminate', '{}'],
        ])
          await fetch(`${url}/${action}`, { method: 'POST', mode: 'no-cors', body }).catch(() => undefined);
        return fetch(url).then((response) => response.text(), String);
      },
      [base + route, answer],
    );

  const seen = [];
  for (const port of [ports.http, ports.ui]) seen.push(await attempt(`http://127.0.0.1:${port}`));
  // Browsers resolve these names to loopback, as a page's own DNS server could.
  for (const port of [ports.http, ports.ui]) {
    await page.goto(`http://elsewhere.localhost:${port}/`);
    seen.push(await attempt(''));
  }

  expect(seen).toEqual(Array(4).fill(expect.not.stringContaining(id)));
  expect(await s.unmoor.status(id)).toMatchObject({ gate, cancel: null, ignoredSignals: [] });
  await page.goto(`http://localhost:${ports.ui}${route}`);
  expect(await page.content()).toContain(id);
});
