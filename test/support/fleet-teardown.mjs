import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';

export default async function tearDown() {
  const registry = process.env.UNMOOR_TEST_SANDBOXES;
  for (const file of readdirSync(registry).filter((name) => name.endsWith('.json'))) {
    // Imported only now, so that unit tests need no build.
    const { shutDown } = await import('../../dist/sandbox/launch.js');
    await shutDown(JSON.parse(readFileSync(join(registry, file), 'utf8')));
  }
  rmSync(registry, { recursive: true });
}
