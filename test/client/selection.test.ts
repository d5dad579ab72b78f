import { select } from '../../client/selection.js';

test.each([
  [{}, 'Name the clusters'],
  [{ cluster: 'member1', selector: 'env=dev' }, 'but not both'],
  [{ selector: ' ' }, 'is empty'],
  [{ clusters: ['member1', 'member2'], uid: 'x' }, 'belongs to one cluster'],
  [{ cluster: 'member1', wave: '0' }, 'Bad --wave'],
])('%j is refused before a hub is looked for', async (input, message) => {
  await expect(select({}, 'unjoin', { ...input, kubeconfig: 'no-such.kubeconfig' })).rejects.toMatchObject({
    name: 'Refusal',
    message: expect.stringContaining(message),
  });
});
