import { createRequire } from 'node:module';
import path from 'node:path';

/** Found by name, as this code runs from its source, from dist/ and from the CLI's bundle. */
export const packageRoot = path.dirname(createRequire(import.meta.url).resolve('unmoor/package.json'));

export const inDist = (...file: string[]): string => path.join(packageRoot, 'dist', ...file);
export const CLI = inDist('client', 'cli', 'main.js');
