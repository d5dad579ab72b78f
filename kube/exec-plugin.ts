import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { isatty } from 'node:tty';
import pLimit from 'p-limit';
import { z } from 'zod';
import { MOST_MIB, readBounded } from '../io/bounded.js';
import type { Credentials } from './kubeconfig.js';
import { loginTerminal } from './login-terminal.js';
import { pemOf } from './static-login.js';

type Exec = NonNullable<Credentials['user']['exec']>;

export interface ExecCredential {
  token?: string;
  certificate?: string;
  key?: string;
  expires: number;
  /** Has the plugin run again, unless it has since this one was given. */
  refused: () => void;
}

/** A login in a browser takes minutes, but only where someone can read the prompt. */
const TIME_LIMIT_SECONDS = { atTerminal: 300, unattended: 60 };
const LAST_WORDS_MS = 200;
const CLUSTER_EXTENSION = 'client.authentication.k8s.io/exec';

const text = z.string().nullish();
const outputSchema = z.object({
  status: z.object({ token: text, clientCertificateData: text, clientKeyData: text, expirationTimestamp: text }),
});
const extensionsSchema = z.array(z.object({ name: z.string(), extension: z.unknown() })).catch([]);

/** For the whole process, as in client-go: each new client must not prompt again. */
const issued = new Map<string, { credential: Promise<ExecCredential>; expires: number }>();
const oneAtATime = pLimit(1);

/** The plugin runs again only once its credential has expired, or was refused. */
export function execCredential(
  exec: Exec,
  cluster: Credentials['cluster'],
  timeLimitSeconds = TIME_LIMIT_SECONDS[isatty(0) || isatty(2) ? 'atTerminal' : 'unattended'],
): Promise<ExecCredential> {
  const clusterInfo = exec.provideClusterInfo ? infoOn(cluster) : undefined;
  const cacheKey = JSON.stringify([exec, clusterInfo]);
  const known = issued.get(cacheKey);
  if (known && Date.now() < known.expires) return known.credential;

  const refused = (): void => void (entry.expires = 0);
  const credential = runPlugin(exec, clusterInfo, timeLimitSeconds)
    .then(parseOutput)
    .then((given) => ({ ...given, refused }));
  const entry = { credential, expires: Infinity };
  credential.then(({ expires }) => (entry.expires = expires), refused);
  issued.set(cacheKey, entry);
  return credential;
}

function infoOn(cluster: Credentials['cluster']): object {
  const { extensions, 'certificate-authority': file, ...fields } = cluster;
  const authority = pemOf(file, cluster['certificate-authority-data']);
  const config = extensionsSchema.parse(extensions).find(({ name }) => name === CLUSTER_EXTENSION)?.extension;
  return { ...fields, 'certificate-authority-data': authority && Buffer.from(authority).toString('base64'), config };
}

async function runPlugin(exec: Exec, cluster: object | undefined, seconds: number): Promise<string> {
  const interactive = exec.interactiveMode !== 'Never' && isatty(0);
  if (exec.interactiveMode === 'Always' && !interactive)
    throw new Error('the exec plugin has interactiveMode Always, but standard input is not a terminal');
  const env = {
    ...process.env,
    ...Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value ?? ''])),
    KUBERNETES_EXEC_INFO: JSON.stringify({
      apiVersion: exec.apiVersion,
      kind: 'ExecCredential',
      spec: { interactive, cluster },
    }),
  };
  const run = (): Promise<string> => outputOf(exec, env, interactive, seconds);
  return interactive ? oneAtATime(() => loginTerminal.lend(run)) : run();
}

async function outputOf(exec: Exec, env: NodeJS.ProcessEnv, interactive: boolean, seconds: number): Promise<string> {
  const child = spawn(exec.command, exec.args ?? [], {
    env,
    stdio: interactive ? ['inherit', 'pipe', 'inherit'] : ['ignore', 'pipe', 'pipe'],
  });
  const [stdout, stderr] = [child.stdout as Socket, child.stderr as Socket | null];
  let lastWords = '';
  // Without the keyboard too, it may ask for something, such as a visit to a URL.
  stderr?.setEncoding('utf8').on('data', (chunk: string) => {
    lastWords = (lastWords + chunk).slice(-300);
    for (const line of chunk.split(/\r?\n/).filter(Boolean)) loginTerminal.log(line);
  });
  const timeLimit = AbortSignal.timeout(seconds * 1000);
  const stop = (): void => void stdout.destroy(new Error('stopped'));
  timeLimit.addEventListener('abort', stop);
  try {
    // Not for stderr's end, as a browser that it opens keeps that.
    const [[code], output] = await Promise.all([
      once(child, 'exit', { signal: timeLimit }) as Promise<[number | null]>,
      readBounded(stdout, "the exec plugin's output", MOST_MIB.credential),
    ]);
    if (code === 0) return output.toString();
    if (stderr) await Promise.race([finished(stderr, { writable: false }), sleep(LAST_WORDS_MS)]);
    throw new Error(`the exec plugin failed (${code ?? child.signalCode})${lastWords.trim() && `: ${lastWords}`}`);
  } catch (error) {
    child.kill('SIGKILL');
    if (timeLimit.aborted) throw new Error(`the exec plugin did not finish within ${seconds} s`, { cause: error });
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
    throw new Error(`the exec plugin ${exec.command} was not found. ${exec.installHint ?? ''}`, { cause: error });
  } finally {
    timeLimit.removeEventListener('abort', stop);
    stderr?.unref();
  }
}

/** No error quotes the output, which may hold a token. */
function parseOutput(output: string): Omit<ExecCredential, 'refused'> {
  let json: unknown;
  try {
    json = JSON.parse(output);
  } catch {
    throw new Error('the exec plugin printed no JSON');
  }
  const status = outputSchema.safeParse(json).data?.status;
  if (!status) throw new Error('the exec plugin printed no ExecCredential');
  const [token, certificate, key] = [status.token, status.clientCertificateData, status.clientKeyData].map(
    (field) => field || undefined,
  );
  if (!certificate !== !key || !(token ?? key))
    throw new Error('the exec plugin printed neither a token, nor a certificate with its key');
  // Go writes "no time" as the year 1.
  const expires = Date.parse(status.expirationTimestamp ?? '');
  return { token, certificate, key, expires: expires > 0 ? expires : Infinity };
}
