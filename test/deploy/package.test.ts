import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { readKey } from '../../worker/key-file.js';
import { findProgram } from '../../worker/programs/index.js';
import { scratchFolders } from '../worker/support.js';

const scratch = scratchFolders();

const manifest = JSON.parse(readFileSync('package.json', 'utf8'));
const filesIn = (folder: string) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => `${entry.parentPath}/${entry.name}`);

test('docker-compose accepts the file: images are pinned, ports on loopback, and services checked', async () => {
  const output = execFileSync(await findProgram('docker-compose'), ['config', '--format', 'json'], { stdio: 'pipe' });
  const services: Record<string, any> = JSON.parse(String(output)).services;
  const where = (check: (service: any) => unknown) => Object.keys(services).filter((name) => check(services[name]));

  expect(where(({ image }) => !/:\d+\.\d+/.test(image)).sort()).toEqual(['api', 'key', 'worker']);
  expect(where(({ healthcheck }) => !healthcheck).sort()).toEqual(['key', 'namespace', 'schema']);
  expect(Object.values(services).flatMap(({ ports = [] }) => ports.map(({ host_ip }) => host_ip))).toEqual(
    Array(3).fill('127.0.0.1'),
  );
});

test('the image is given every folder that is compiled, and the chart is of this version', () => {
  const { include } = JSON.parse(readFileSync('tsconfig.json', 'utf8'));
  const admitted = readFileSync('.dockerignore', 'utf8').split('\n');
  expect([...include, 'console'].filter((folder) => !admitted.includes(`!${folder}`))).toEqual(['bench']);
  expect(readFileSync('deploy/chart/Chart.yaml', 'utf8')).toContain(`appVersion: ${manifest.version}\n`);
});

test('the package holds all that is read at run time', () => {
  const env = { ...process.env, npm_config_update_notifier: 'false' };
  const output = execFileSync('npm', ['pack', '--dry-run', '--json', '--ignore-scripts'], { stdio: 'pipe', env });
  const packed = new Set(JSON.parse(String(output))[0].files.map(({ path }) => path));
  const needed = [
    ...Object.values<string>(manifest.bin),
    manifest.main,
    'dist/workflows/bundle.js',
    'dist/console/index.html',
    ...['rules', 'deploy', 'dist'].flatMap(filesIn).filter((file) => !/^dist\/(bench\/|\.tsbuildinfo)/.test(file)),
  ];
  expect(needed.filter((file) => !packed.has(file))).toEqual([]);

  // A library that only the checkout has would be found here, and be missed once installed.
  const imported = [...packed]
    .filter((file: string) => file.endsWith('.js') && !/bundle\.js$|^dist\/console\//.test(file))
    .flatMap((file: string) => [
      ...readFileSync(file, 'utf8').matchAll(/(?:from |import\()'((?:@[\w-]+\/)?\w[\w.-]*)['/]/g),
    ])
    .map(([, name]) => name);
  expect(imported).toContain('commander');
  expect([...new Set(imported)].filter((name) => !(name in manifest.dependencies))).toEqual([]);
});

test('compose makes one key that unmoor takes, keeps it, and gives it to the worker and the API', async () => {
  const output = execFileSync(await findProgram('docker-compose'), ['config', '--format', 'json'], { stdio: 'pipe' });
  const { key, worker, api } = JSON.parse(String(output)).services;
  const cwd = scratch();
  // Only root can give a file away.
  const script = `chown() { :; }; ${key.command[0].replaceAll('$$', '$')}`;
  const make = () => {
    execFileSync(key.entrypoint[0], [...key.entrypoint.slice(1), script], { cwd });
    return readKey(path.join(cwd, 'unmoor.key')).data;
  };

  expect(make()).toEqual(make());
  for (const { environment, volumes } of [worker, api]) {
    const { target } = volumes.find(({ source }) => source === key.volumes[0].source);
    expect(environment.UNMOOR_KEY_FILE).toBe(`${target}/unmoor.key`);
  }
});
