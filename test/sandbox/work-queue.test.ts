import { jest } from '@jest/globals';
import { WorkQueue } from '../../sandbox/stand-ins/runtime/work-queue.js';

beforeEach(() => void jest.useFakeTimers());
afterEach(() => void jest.useRealTimers());

test('a key that keeps changing is reconciled once in each window, and after its last change', async () => {
  const began = Date.now();
  const times = [];
  const queue = new WorkQueue('test', async () => void times.push(Date.now() - began), { delayMs: 200 });
  for (let change = 0; change < 5; change++) {
    queue.add('web');
    await jest.advanceTimersByTimeAsync(80);
  }
  await jest.advanceTimersByTimeAsync(1000);
  expect(times).toEqual([200, 440]);
});

test('a change during a reconcile is reconciled again', async () => {
  let runs = 0;
  const reconcile = async (key) => {
    if (++runs === 1) queue.add(key);
  };
  const queue = new WorkQueue('test', reconcile, { delayMs: 200 });
  queue.add('web');
  await jest.advanceTimersByTimeAsync(1000);
  expect(runs).toBe(2);
});
