import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const parent = dirname(dirname(fileURLToPath(import.meta.url)));

/** This file runs from sandbox/ under jest, and from dist/sandbox/ otherwise. */
export const packageRoot = existsSync(join(parent, 'package.json')) ? parent : dirname(parent);
