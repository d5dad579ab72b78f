import type { Browser } from 'playwright-core';
import { openBrowser } from '../support/browser.js';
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
  const page = await browser.newPage({ viewport: { width: 1800, height: 1420 } });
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
  await handle.signal('reject', answer);
  expect((await s.ended(id)).cancel).toMatchObject({ rejectedGate: gate.name, by: 'YOUR NAME' });
  const open = "UnmoorTarget = 'member1' AND UnmoorGate IS NULL AND UnmoorStep IS NULL";
  await eventually('the step and gate to be unset', async () => (await s.temporal.workflow.count(open)).count === 1);
});
