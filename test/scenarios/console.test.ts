import { readFile, writeFile } from 'node:fs/promises';
import path from 'node:path';
import type { Page } from 'playwright-core';
import { database } from '../../sandbox/estate.js';
import * as make from '../../sandbox/manifests.js';
import { runWarmCli } from '../support/cli.js';
import {
  button,
  confirm,
  expectAccessible,
  Front,
  link,
  region,
  sees,
  type Server,
  tokenOf,
  tokensIn,
  Windows,
} from '../support/console.js';
import { RemoteUnmoor } from '../support/library.js';
import { deadCluster } from '../support/orphans.js';
import { eventually, HOLD, names, Scenario } from '../support/scenario.js';

let [server, base]: [Server?, string?] = [];
// Registered first, so that it runs before the scenario takes the state folder away.
afterAll(() => server?.stop());
const [windows, front] = [new Windows(), new Front()];
const s = new Scenario();

const ROLES = { rita: ['request', 'approve'], alex: ['approve'], bea: ['approve'], vic: ['view'] };
const MARKUP = '<img src=x onerror=alert(1)> **CHG-1**';
const TYPED = 'This cannot be undone';
const PINNED = { placement: make.divided('member1') };
const as = (name: string, page: string) => windows.signedIn(base + page, tokenOf(name));
const api = (name: string) => new RemoteUnmoor({ server: base, token: tokenOf(name) });
const tab = (page: Page, name: string | RegExp) =>
  link(page.getByRole('navigation', { name: 'This run' }), name).click();

async function config(twoPerson: boolean) {
  const standing = [{ selector: 'env=dev', deadFor: '1h', owner: 'ops' }];
  const prod = { kubeconfig: s.hub.kubeconfig, protect: ['tier=core'], approvals: { twoPerson, standing } };
  return { hubs: { prod }, api: { publicUrl: base, tokens: await tokensIn(s.stateDir, ROLES) } };
}
async function start() {
  server = await front.serve(s.stateDir, await config(true));
}
async function drainToOutageGate() {
  const { id } = await api('rita').drain({ cluster: 'member1', reason: MARKUP });
  await s.atGate(id, 'plan');
  await api('bea').approve(id);
  await s.atGate(id, 'outage');
  return id;
}
async function preview(page: Page, reason: string) {
  await page.getByLabel('Reason').fill(reason);
  await button(page, 'Preview').click();
  await sees(page, 'The same from a terminal');
}

beforeAll(async () => {
  base = front.url;
  await start();
});

test('a drain, from the fleet to its receipt: one person asks, and another answers part by part', async () => {
  await s.propagate([s.app('web')]);
  await s.propagate([s.app('payments', { replicas: 3 }), s.app('ledger'), s.app('audit')], PINNED);
  await s.propagateMovable(database(s.ns, 'pg', '10Gi'), {
    placement: { clusterAffinities: ['member1', 'member2'].map((it) => ({ affinityName: it, clusterNames: [it] })) },
  });
  await s.capacity({ web: 2, payments: 3, ledger: 2, audit: 2 });
  const edge = deadCluster('edge', { tier: 'core' });
  await s.create(edge);
  s.afterTest(() => s.remove(s.hub, edge));

  const rita = await as('rita', '/');
  await sees(rita, 'No gate is waiting for you');
  await expectAccessible(rita);
  await link(rita, 'Fleet').click();
  await sees(rita.getByRole('listitem').filter({ hasText: 'edge' }), /DownProtected/);
  await expectAccessible(rita);
  await rita.getByRole('radio', { name: '1 Protected' }).click();
  await rita.reload();
  await link(rita, 'edge').waitFor();
  expect(await link(rita, 'member1').count()).toBe(0);
  await rita.getByRole('radio', { name: 'All' }).click();
  await link(rita, 'member1').click();
  await sees(
    region(rita, 'Placed here')
      .getByRole('listitem')
      .filter({ hasText: `${s.ns}/payments` }),
    /3\sreplicas/,
  );
  await expectAccessible(rita);

  await link(rita, 'Drain…').click();
  await preview(rita, 'a first thought');
  await rita.getByLabel('Reason').fill(MARKUP);
  await button(rita, 'Start the drain').waitFor({ state: 'detached' });
  await preview(rita, MARKUP);
  await sees(rita, '10 Gi does not move');
  await expectAccessible(rita);
  await button(rita, 'Copy').click();
  expect(await rita.evaluate(() => navigator.clipboard.readText())).toBe(
    `unmoor drain member1 --hub prod --server ${base} --reason '${MARKUP}'`,
  );
  expect(await s.marksOfUnmoor()).toEqual([]);
  const starts = [];
  rita.on('request', (request) => request.url().endsWith('/v1/teardowns') && starts.push(request.postDataJSON()));
  await button(rita, 'Start the drain').dblclick();
  await sees(rita, /"rita" requested drain-member1-\w+, and so answers none of its gates/);
  await sees(rita, "Send this page's link to alex, or bea.");
  expect(starts).toEqual([
    { kind: 'drain', hub: 'prod', cluster: 'member1', reason: MARKUP, uid: (await s.cluster()).metadata.uid },
  ]);
  expect(await rita.getByRole('button', { name: /Approve|Reject/ }).count()).toBe(0);
  await expectAccessible(rita);

  // By keyboard alone. A drain's plan loses nothing, so no name is typed.
  const alex = await as('alex', '/');
  await sees(region(alex, 'Waiting for your answer'), '10 Gi does not move · 7 ready Pods become 0');
  await expectAccessible(alex);
  async function press(name: RegExp) {
    for (let tabs = 0; !name.test(await alex.evaluate(() => document.activeElement.textContent)); tabs++) {
      expect(tabs).toBeLessThan(60);
      await alex.keyboard.press('Tab');
    }
    await alex.keyboard.press('Enter');
  }
  await press(/^Drain member1 on prod$/);
  await sees(alex, 'This approval accepts none of the losses below.');
  await sees(alex, MARKUP);
  await press(/^Approve$/);
  await sees(alex, 'Approve the plan gate?');
  await press(/^Approve$/);

  await sees(alex, 'Accept these losses?');
  expect(await alex.getByRole('article').getByRole('heading').allInnerTexts()).toEqual([
    '10 Gi does not move',
    '7 ready Pods become 0',
  ]);
  await sees(alex.getByRole('listitem').filter({ hasText: `${s.ns}/payments` }), '3 ready Pods become 0');
  await expectAccessible(alex);
  await tab(rita, 'Progress');
  await sees(region(rita, 'What moves'), /1 of \d have moved/);
  await sees(region(rita, 'Blockers'), 'it is pinned to member1');
  await expectAccessible(rita);
  await confirm(rita, 'Pause', 'Pause');
  await sees(region(rita, 'Blockers'), new RegExp(`^unmoor unpause drain-member1-\\w+ --server ${base}$`));
  await confirm(rita, 'Go on', 'Go on');
  // An open page asks for its run every second.
  await rita.goto('about:blank');

  await confirm(alex, `Leave: Deployment ${s.ns}/ledger`, 'Leave it');
  await sees(alex, '5 ready Pods become 0');
  await confirm(alex, `Approve: Deployment ${s.ns}/audit`, 'Approve');
  await confirm(alex, 'Approve this: Nowhere to run', 'Approve', { Reason: 'closed tonight' });
  await button(alex, 'Approve').click();
  const dialog = alex.getByRole('dialog');
  await dialog.getByLabel(TYPED).fill('member2');
  expect(await button(dialog, 'Approve').isDisabled()).toBe(true);
  await expectAccessible(alex);
  await dialog.getByLabel(TYPED).fill('member1');
  await button(dialog, 'Approve').click();
  await link(alex, 'Read the receipt').click();

  await sees(alex, 'Member cleanup verified: seen in the member.');
  await sees(alex, /Safe to destroy: not established/);
  await expectAccessible(alex);
  const [download] = await Promise.all([alex.waitForEvent('download'), button(alex, 'Download JSON').click()]);
  const { state, receipt, left } = JSON.parse(await readFile(await download.path(), 'utf8'));
  expect([state, names(receipt.moved), left.map(({ object }) => object.name)]).toEqual([
    'completed',
    ['Deployment/web', 'StatefulSet/pg'],
    ['ledger'],
  ]);
  expect(
    receipt.approvals.map(({ gate, by, reason, objects }) => [gate, by, reason, gate === 'outage' && names(objects)]),
  ).toEqual([
    ['plan', 'alex', null, false],
    ['outage', 'alex', null, ['Deployment/audit']],
    ['outage', 'alex', 'closed tonight', ['Deployment/payments']],
    ['outage', 'alex', null, ['StatefulSet/pg']],
  ]);
  expect(await s.has(s.member1, s.app('ledger'))).toBe(true);
  await alex.evaluate(() => void (window.print = () => undefined));
  await button(alex, 'Print').click();
  await alex.emulateMedia({ media: 'print' });
  await sees(alex.locator('.paper-only'), 'closed tonight');
  await alex.emulateMedia({ media: 'screen' });
  await tab(alex, 'Events');
  await sees(alex, `rita asked to drain member1: ${MARKUP}`);
  await expectAccessible(alex);
  await tab(alex, 'Plan');
  await sees(alex, 'What may be lost');
  await expectAccessible(alex);

  await alex.goto(`${base}/runs?kind=drain&state=completed&search=chg-1+rita`);
  await link(alex, 'Drain member1 on prod').waitFor();
  await expectAccessible(alex);
  await alex.getByLabel('State').selectOption('failed');
  await sees(alex, 'No run matches');
  await rita.goto(`${base}/fleet/clusters/member1`);
  await sees(rita, /ReadyCordonedDrained/);
  await link(rita, 'Uncordon…').click();
  await rita.getByLabel('Move back').check();
  await preview(rita, 'back');
  await sees(rita, `unmoor uncordon member1 --hub prod --server ${base} --reason back --restore`);
});

test('two people at one gate: damage that has grown is shown and asked again, and the second sees who answered', async () => {
  await s.propagate([s.app('payments')], PINNED);
  const id = await drainToOutageGate();
  const gate = `/runs/${id}/gate`;
  const [alex, bea, vic] = [await as('alex', gate), await as('bea', gate), await as('vic', gate)];
  await sees(vic, '"vic" lacks the role approve on the hub prod.');
  await vic.context().close();

  // Alex's page hears nothing more, so its answer is to what it showed.
  await button(alex, 'Approve').click();
  const seen = await (await alex.request.get(`${base}/v1/views/runs/${id}`)).json();
  await alex.route(`**/v1/views/runs/${id}`, (route) => route.fulfill({ json: seen }));
  await button(bea, 'Approve').click();
  await s.create(
    make.propagationPolicy(s.ns, 'anywhere', [s.app('new')], {
      placement: { ...PINNED.placement, clusterTolerations: [{ operator: 'Exists' }] },
    }),
    s.app('new'),
  );
  await sees(bea, 'More would be lost than when you opened this');
  expect(await bea.getByRole('dialog').count()).toBe(0);
  expect(await button(bea, 'Approve all').isDisabled()).toBe(true);
  const news = await bea.getByRole('alert').innerText();
  expect([news.includes(`${s.ns}/new`), news.includes('payments')]).toEqual([true, false]);
  await expectAccessible(bea);

  const [refused] = await Promise.all([
    alex.waitForResponse('**/approve'),
    button(alex.getByRole('dialog'), 'Approve').click(),
  ]);
  expect([refused.request().postDataJSON().digest, refused.status()]).toEqual([seen.gate.digest, 409]);
  await alex.unrouteAll();
  await button(alex, 'I have read what is new').click();
  expect((await s.unmoor.status(id)).receipt.approvals).toHaveLength(1);

  await button(alex, 'Approve all').click();
  await button(bea, 'I have read what is new').click();
  await confirm(bea, 'Reject', 'Reject', { Reason: 'not tonight' });
  await sees(alex, 'The outage gate was rejected by bea (not tonight).');
  expect(await alex.getByRole('dialog').count()).toBe(0);
  expect([(await s.ended(id)).state, await s.has(s.member1, s.app('payments'))]).toEqual(['cancelled', true]);
});

test('a page that loses its server says so and takes no answer, and catches up after a restart', async () => {
  const { id } = await api('rita').unjoin({ cluster: 'member1' });
  await s.atGate(id, 'plan');
  const printed = await runWarmCli(['resume', id, '--server', base], { UNMOOR_TOKEN: tokenOf('rita') });
  const [, url] = /^ {2}Console: (.*)$/m.exec(printed.stderr);
  const alex = await windows.signedIn(url, tokenOf('alex'));
  await button(alex, 'Approve').click();
  await sees(alex.getByRole('dialog'), 'This cannot be undone. Type member1');
  await button(alex, 'Back').click();

  await server.stop('SIGKILL');
  await sees(alex, 'Not live.');
  expect(await button(alex, 'Approve').isDisabled()).toBe(true);
  await expectAccessible(alex);
  await s.unmoor.reject(id, { by: 'somebody' });
  await start();
  await sees(alex, 'The plan gate was rejected by somebody');
  expect(await alex.getByText('Not live.').count()).toBe(0);

  await alex.goto(`${base}/runs/no-such-run`);
  await sees(alex, 'Check the name, or the link that led here.');
  await expectAccessible(alex);
});

test('rows stay put under the pointer, and a hidden tab asks for nothing', async () => {
  const deletion = async (name: string) => {
    await s.create(make.configMap(s.ns, name));
    const { id } = await api('rita').delete({ object: `configmap/${name}`, namespace: s.ns });
    return s.atGate(id, 'plan');
  };
  const [first] = [await deletion('first'), await deletion('second')];
  const alex = await as('alex', '/');
  const second = link(alex, /\/second on prod/);
  await link(alex, /\/first on prod/).waitFor();
  await second.hover({ force: true });
  const place = await second.boundingBox();
  await api('bea').reject(first.id);
  await deletion('third');
  await button(alex, 'Show 1 new').waitFor();
  await sees(alex, 'Has moved on');
  expect(await second.boundingBox()).toEqual(place);
  await alex.mouse.move(0, 0);
  await link(alex, /\/third on prod/).waitFor();
  expect(await link(alex, /\/first on prod/).count()).toBe(0);

  const show = (state: string) =>
    alex.evaluate((value) => {
      Object.defineProperty(document, 'visibilityState', { value, configurable: true });
      document.dispatchEvent(new Event('visibilitychange', { bubbles: true }));
    }, state);
  await show('hidden');
  // A tab in view is the measure of time.
  const inView = await as('bea', '/');
  let asked = 0;
  alex.on('request', () => asked++);
  for (let polls = 0; polls < 3; polls++) await inView.waitForResponse('**/v1/views/open');
  expect(asked).toBe(0);
  await show('visible');
  await eventually('the tab to ask again', () => asked > 0);
});

test('the name of a run that no worker has begun stays good afterwards, and no preview offers to start it again', async () => {
  const { run } = await s.withoutWorker(() => api('rita').drain({ cluster: 'member1' }), 'stop');
  const alex = await as('alex', `/runs/${run}/gate`);
  await sees(alex, 'Carry out this plan?');
  await alex.close();
  // A second start would join it, under a plan that its preview did not show.
  const rita = await as('rita', '/fleet/start?kind=drain&clusters=member1');
  await rita.getByLabel('Reason').fill('again');
  await button(rita, 'Preview').click();
  await link(rita, 'See that run').waitFor();
  expect(await button(rita, 'Start the drain').count()).toBe(0);
  expect((await api('vic').status(run)).run).not.toBe(run);
});

test("a replace's preview names its cause of refusal, and then what it deletes for good", async () => {
  const rita = await as('rita', '/fleet/clusters/member1');
  await link(rita, 'Replace…').click();
  await rita.getByLabel('Reason').fill('new hardware');
  await rita.getByLabel('New cluster').fill('member9');
  await button(rita, 'Preview').click();
  await sees(rita.getByRole('alert'), /member9/);
  await rita.getByLabel('New cluster').fill('member2');
  await preview(rita, 'new hardware');
  await sees(rita.getByRole('article', { name: 'Deleted for good' }), 'member1');
  await sees(rita, `unmoor replace member1 member2 --hub prod --server ${base} --reason 'new hardware'`);
  await expectAccessible(rita);
});

test('a roll is a timeline, in which a cluster can be skipped', async () => {
  await s.propagate([s.app('web')]);
  const rita = await as('rita', '/fleet');
  for (const name of ['member1', 'member2']) await rita.getByLabel(`Select ${name}`).check();
  await link(rita, 'Roll…').click();
  await rita.getByLabel('Soak').fill('90');
  await preview(rita, 'upgrade');
  await sees(rita, `unmoor roll member1 member2 --hub prod --server ${base} --reason upgrade --soak 1h30m`);
  await button(rita, 'Start the roll').click();
  await sees(rita, 'You cannot answer this gate');
  const alex = await windows.signedIn(rita.url(), tokenOf('alex'));
  await confirm(alex, 'Approve', 'Approve');
  await sees(alex, 'Is the maintenance done?');
  await tab(alex, 'Progress');
  const cluster = (name: string) => region(alex, 'Clusters').getByRole('listitem').filter({ hasText: name });
  await sees(cluster('member1'), /^Maintenance$/);
  await link(region(alex, 'Its runs'), 'Drain member1 on prod').waitFor();
  await expectAccessible(alex);
  await confirm(alex, 'Skip member2', 'Skip');
  await sees(cluster('member2'), /^Skipped$/);

  await link(rita, 'Needs me').click();
  await link(region(rita, 'Waiting for someone else'), 'Roll member1,member2 on prod').waitFor();
  await confirm(alex, 'Cancel…', 'Cancel the run');
  await sees(alex, 'A cancel was requested by alex');
});

test('a cascade and why are trees with the root cause marked', async () => {
  const owner = await s.hub.api.create(make.configMap(s.ns, 'owner'));
  const child = make.configMap(s.ns, 'child');
  const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'owner', uid: owner.metadata.uid }];
  await s.create({ ...child, metadata: { ...child.metadata, ownerReferences, finalizers: [HOLD] } });
  await s.hurry({ blockerAfterMs: 500 });
  const why = `/why?object=configmap/owner&namespace=${s.ns}`;
  const rita = await as('rita', why);
  await preview(rita, 'tidy');
  await button(rita, 'Start the delete').click();
  await sees(rita, 'You cannot answer this gate');
  const alex = await windows.signedIn(rita.url(), tokenOf('alex'));
  await confirm(alex, 'Approve', 'Approve', { [TYPED]: 'owner' });
  await tab(alex, 'Progress');
  await rita.goto(base);
  await sees(region(rita, 'Blocked'), `ConfigMap ${s.ns}/child: blocked by the finalizer ${HOLD}`);
  await rita.goto(base + why);

  for (const page of [alex, rita]) {
    await sees(page, 'Root cause');
    expect(await page.locator('.tree li li > .node .tags').allTextContents()).toEqual([
      `ConfigMap ${s.ns}/childRoot cause`,
    ]);
    await expectAccessible(page);
  }
  await sees(rita, `ConfigMap ${s.ns}/owner is being deleted.`);
  await rita.close();
  await s.free(s.hub, child);
  await sees(alex, 'Verified: a fresh read showed that nothing is left.');
});

test('orphans, guards and schedules have their actions', async () => {
  const stray = make.configMap(s.ns, 'stray');
  await s.create(make.namespace('karmada-es-gone'), stray);
  await writeFile(path.join(s.stateDir, 'unmoor.yaml'), JSON.stringify(await config(false)));
  const rita = await as('rita', '/orphans');
  await rita.getByLabel('Older than').fill('0');
  await rita.getByLabel('Dead clusters').fill('env=dev');
  await button(rita, 'Look for orphans').click();
  await sees(rita, 'its cluster gone is gone');
  await preview(rita, 'tidy');
  await expectAccessible(rita);
  await sees(rita, 'A dead cluster under a standing approval is unjoined for good');
  await confirm(rita, 'Start the sweep', 'Start it', { [TYPED]: 'prod' });
  await confirm(rita, 'Approve', 'Approve', { [TYPED]: 'prod' });
  await link(rita, 'Read the receipt').waitFor();
  expect(await s.has(s.hub, make.namespace('karmada-es-gone'))).toBe(false);

  const holds = async () => (await s.read(s.hub, stray)).metadata.finalizers.length;
  await link(rita, 'Guards').click();
  await confirm(rita, 'Place a guard…', 'Place it', { Objects: 'configmap/stray', 'Their namespace': s.ns });
  await sees(rita, '1 guarded');
  expect(await holds()).toBe(1);
  await expectAccessible(rita);
  await confirm(rita, `Lift the guard on ConfigMap ${s.ns}/stray`, 'Lift it');
  await rita.mouse.move(0, 0);
  await sees(rita, 'No guards');
  expect(await holds()).toBe(0);

  await link(rita, 'Schedules').click();
  await confirm(rita, 'New schedule…', 'Create it', { Name: 'nightly' });
  await confirm(rita, 'Pause nightly', 'Pause', { Reason: 'freeze' });
  await sees(rita, /^Paused$/);
  await expectAccessible(rita);
  expect(await s.unmoor.schedules.get('nightly')).toMatchObject({
    paused: true,
    cron: '0 3 * * *',
    options: { delete: false },
  });
  await confirm(rita, 'Delete nightly', 'Delete it');
  await rita.mouse.move(0, 0);
  await sees(rita, 'No schedules');
});
