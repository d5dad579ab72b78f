import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import http from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'yaml';
import type { TestCluster } from '../support/fleet-backend.js';
import { isPrompt } from './evidence.js';
import { nameOfEvent, nameOfWrite } from './naming.js';
import { type Contents, Watch } from './watch.js';

export interface Reply {
  status: number;
  headers?: http.OutgoingHttpHeaders;
  body: string;
}

export interface Exchange {
  name: string;
  url: URL;
  /** Nobody waits for the reply any more. */
  readonly abandoned: boolean;
  body: any;
  /** Sends it to the API server, as it is or with another body. */
  forward(instead?: object): Promise<Reply>;
}

/** Decides what becomes of a request or event. With no reply, the connection is cut. */
export interface Fault {
  write?(exchange: Exchange): Promise<Reply | undefined>;
  read?(exchange: Exchange): Promise<Reply | undefined>;
  /** Whether to drop it. */
  drops?(event: string, watch: Watch): boolean;
}

/** Stands for the kubeconfig's own credentials, which may be a certificate. Any other token is passed on. */
const TOKEN = randomUUID();
/** The audit log leaves these out, as they change nothing. */
const NOT_A_WRITE = /\/(authorization|authentication)\.k8s\.io\/|\/events(\/|$)/;

/** Stands between unmoor and the API servers of one fleet, on a loopback port for each. */
export class Proxy {
  fault: Fault = {};
  /** By the id under which the API server logs them. */
  readonly writes = new Map<string, string>();
  readonly events = new Set<string>();
  /** Reads other than watches that allow the server to answer from its cache. */
  readonly cachedReads = new Set<string>();
  readonly watches = new Set<Watch>();
  readonly lists = new Map<string, Contents>();
  readonly kubeconfigs: Record<string, string> = {};
  private readonly servers: http.Server[] = [];
  private readonly addresses = new Map<string, string>();

  static async open(clusters: TestCluster[], folder: string) {
    const proxy = new Proxy();
    for (const cluster of clusters) await proxy.cover(cluster, folder);
    return proxy;
  }

  cutConnections() {
    for (const server of this.servers) server.closeAllConnections();
  }

  forget() {
    for (const record of [this.writes, this.events, this.cachedReads, this.lists]) record.clear();
  }

  close() {
    for (const server of this.servers) server.close().closeAllConnections();
  }

  private async cover({ name, kubeconfig }: TestCluster, folder: string) {
    const upstream = await upstreamOf(kubeconfig);
    const server = http.createServer((request, response) => {
      this.serve(name, upstream, request, response).catch(() => response.destroy());
    });
    server.keepAliveTimeout = 0;
    await once(server.listen(0, '127.0.0.1'), 'listening');
    server.once('close', upstream.close);
    this.servers.push(server);
    const address = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    this.addresses.set(upstream.origin, address);
    const config = {
      'current-context': name,
      clusters: [{ name, cluster: { server: address } }],
      users: [{ name, user: { token: TOKEN } }],
      contexts: [{ name, context: { cluster: name, user: name } }],
    };
    await writeFile((this.kubeconfigs[name] = path.join(folder, `${name}.proxied.kubeconfig`)), JSON.stringify(config));
  }

  private async serve(
    cluster: string,
    upstream: Upstream,
    request: http.IncomingMessage,
    response: http.ServerResponse,
  ) {
    const { method, headers, socket } = request;
    const body = await text(request);
    const url = new URL(upstream.origin + request.url);
    const list = [cluster, url.pathname, url.searchParams.get('labelSelector'), /as=/.test(headers.accept)].join(' ');
    const isWatch = url.searchParams.has('watch');
    const isWrite =
      method !== 'GET' &&
      !NOT_A_WRITE.test(url.pathname) &&
      !url.searchParams.has('dryRun') &&
      !isPrompt(method, url.pathname);
    const name = nameOfWrite(cluster, method, url.pathname, body && JSON.parse(body));
    if (!isWatch && url.searchParams.has('resourceVersion')) this.cachedReads.add(name);

    const forward = async (instead?: object): Promise<Reply> => {
      const id = randomUUID();
      if (isWrite) this.writes.set(id, name);
      const answer = await upstream.send(
        method,
        url,
        { ...headers, 'audit-id': id },
        instead ? JSON.stringify(instead) : body,
      );
      if (isWatch && answer.statusCode === 200) return this.relay(cluster, list, answer, response);
      const reply = { status: answer.statusCode, body: this.redirect(await text(answer)) };
      if (url.searchParams.has('limit') && reply.status === 200) this.noteList(list, url, reply.body);
      return reply;
    };
    const exchange = {
      name,
      url,
      body: body && JSON.parse(body),
      forward,
      get abandoned() {
        return socket.destroyed;
      },
    };
    // Kubernetes deletes an account's token with it, so the token's own delete must go first to be a write at all.
    if (/DELETE .*serviceaccounts/.test(name)) await sleep(300);
    const meddle = isWrite ? this.fault.write : method === 'GET' ? this.fault.read : undefined;
    const reply = await (meddle ? meddle(exchange) : forward());
    if (!reply) response.destroy();
    else if (response.headersSent) response.end();
    else response.writeHead(reply.status, { 'content-type': 'application/json', ...reply.headers }).end(reply.body);
  }

  /** A hub names its members' addresses, and unmoor must reach those through here too. */
  private redirect(json: string) {
    for (const [origin, address] of this.addresses) json = json.replaceAll(`"${origin}"`, `"${address}"`);
    return json;
  }

  private noteList(list: string, url: URL, json: string) {
    const contents = (url.searchParams.has('continue') && this.lists.get(list)) || new Map();
    for (const item of JSON.parse(json).items ?? []) contents.set(item.metadata.uid, item);
    this.lists.set(list, contents);
  }

  private async relay(cluster: string, list: string, answer: http.IncomingMessage, response: http.ServerResponse) {
    if (!this.lists.has(list)) this.lists.set(list, new Map());
    const watch = new Watch(list, this.lists.get(list), response);
    response.writeHead(200, { 'content-type': 'application/json' }).flushHeaders();
    if (!response.destroyed) this.watches.add(watch);
    createInterface({ input: answer.on('error', () => undefined) })
      .on('error', () => undefined)
      .on('line', (line) => {
        // A server that is killed breaks off in the middle of a line.
        const { type, object } = parseOrNothing(this.redirect(line));
        const uid = object?.metadata?.uid;
        if (!uid) return void (type && watch.deliver(type, object));
        const event = nameOfEvent(cluster, type, object, watch.contents.get(uid));
        this.events.add(event);
        if (type === 'DELETED') watch.contents.delete(uid);
        else watch.contents.set(uid, object);
        if (!this.fault.drops?.(event, watch)) watch.deliver(type, object);
      });
    if (!response.destroyed) await new Promise((closed) => [answer, response].map((it) => it.once('close', closed)));
    this.watches.delete(watch);
    answer.destroy();
    return { status: 200, body: '' };
  }
}

function parseOrNothing(json: string) {
  try {
    return JSON.parse(json);
  } catch {
    return {};
  }
}

type Upstream = Awaited<ReturnType<typeof upstreamOf>>;

async function upstreamOf(kubeconfig: string) {
  const config = parse(await readFile(kubeconfig, 'utf8'));
  const [{ cluster }, { user }] = [config.clusters[0], config.users[0]];
  const pem = async (entry: object, key: string) =>
    entry[key] ? readFile(entry[key]) : entry[`${key}-data`] && Buffer.from(entry[`${key}-data`], 'base64');
  const trust = { keepAlive: true, ca: await pem(cluster, 'certificate-authority') };
  const login = { cert: await pem(user, 'client-certificate'), key: await pem(user, 'client-key') };
  const agents = { own: new https.Agent({ ...trust, ...login }), passedOn: new https.Agent(trust) };
  return {
    origin: new URL(cluster.server).origin,
    close: () => Object.values(agents).forEach((agent) => agent.destroy()),
    send(method: string, url: URL, given: http.IncomingHttpHeaders, body: string) {
      const isOwn = given.authorization === `Bearer ${TOKEN}`;
      const headers = { ...given, host: url.host, 'content-length': `${Buffer.byteLength(body)}` };
      if (isOwn) delete headers.authorization;
      if (isOwn && user.token) headers.authorization = `Bearer ${user.token}`;
      return new Promise<http.IncomingMessage>((resolve, reject) => {
        const agent = isOwn ? agents.own : agents.passedOn;
        https.request(url, { method, headers, agent }, resolve).on('error', reject).end(body);
      });
    },
  };
}
