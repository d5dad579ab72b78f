import { createApp } from '../../../client/api/app.js';
import { Authenticator } from '../../../client/api/auth.js';
import { Refusal } from '../../../model/refusal.js';

test.each([
  [{}, '`takeOver`'],
  [{ 'unmoor-wording': 'cli' }, '--take-over'],
  [{ 'unmoor-wording': 'nonsense' }, '`takeOver`'],
])('with the headers %j, results and problems say %s', async (headers, term) => {
  const app = createApp(new Authenticator([]), () => undefined);
  const [open, remedy] = [{ config: { access: 'public' as const } }, 'Pass --take-over.'];
  app.get('/result', open, async () => ({ blockers: [{ remedy }] }));
  app.get('/refusal', open, () => Promise.reject(new Refusal('Claimed', remedy)));
  const get = async (url: string) => (await app.inject({ url, headers })).json();

  expect(await get('/result')).toEqual({ blockers: [{ remedy: `Pass ${term}.` }] });
  expect(await get('/refusal')).toMatchObject({ status: 409, code: 'Claimed', detail: `Pass ${term}.` });
});
