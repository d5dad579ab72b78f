import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { findProgram } from '../../worker/programs/index.js';

const promtool = async (...args: string[]) => (await promisify(execFile)(await findProgram('promtool'), args)).stdout;

test('the alert rules are valid', async () => {
  expect(await promtool('check', 'rules', 'deploy/alerts.yaml')).toContain('SUCCESS: 3 rules found');
});

test('each alert fires when it should, and not before', async () => {
  expect(await promtool('test', 'rules', 'test/deploy/alerts.cases.yaml')).toContain('SUCCESS');
});
