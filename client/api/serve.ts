import type { Server as TlsServer } from 'node:tls';
import pLimit from 'p-limit';
import { MetricsPreview } from '../../activities/preview/metrics.js';
import { findConfig } from '../../config/config-file.js';
import type { Log } from '../../io/log.js';
import { type ApiConfig, DEFAULT_LIMITS } from '../../model/api-config.js';
import { messageOf, Refusal } from '../../model/refusal.js';
import { isLoopback } from '../../worker/ports.js';
import { FleetReader } from '../fleet.js';
import { type HubLocation, hubsAt, locateHub, reachHub } from '../hub-access.js';
import { metricsOptionsFor } from '../inputs.js';
import { takeOnHubs } from '../served-hubs.js';
import { rememberHub } from '../sweep.js';
import { Unmoor } from '../unmoor.js';
import { accessByConfig, accessByLinks, namesCallers } from './access.js';
import { DEFAULT_LISTEN, parseListenAddress } from './address.js';
import { createApp } from './app.js';
import { ApprovalPolicy } from './approval-policy.js';
import { HubMetrics } from './hub-metrics.js';
import { addHubScope } from './hub-scope.js';
import { ServedHubs } from './hubs.js';
import { Notes } from './notes.js';
import { addAnswerRoutes } from './routes/answers.js';
import { addConsole } from './routes/console.js';
import { addEventRoute } from './routes/events.js';
import { addFleetRoutes } from './routes/fleet.js';
import { addHealthRoutes } from './routes/health.js';
import { addMetricsRoutes } from './routes/metrics.js';
import { addObjectRoutes } from './routes/objects.js';
import { addOpenApiRoute } from './routes/openapi.js';
import { addPlanViewRoutes } from './routes/plan-views.js';
import { addRunViewRoutes } from './routes/run-views.js';
import { addScheduleRoutes } from './routes/schedules.js';
import { addServerRoute } from './routes/server.js';
import { addSessionRoutes } from './routes/session.js';
import { addStartRoute } from './routes/start.js';
import { addTeardownRoutes } from './routes/teardowns.js';
import type { SignInLinks } from './sign-in/links.js';
import { TemporalLink } from './temporal-link.js';
import { Certificate } from './tls.js';
import { RunCache } from './views/run-cache.js';

export interface ServeOptions extends HubLocation {
  /** HOST:PORT. Anything but loopback needs a config that names its callers. */
  listen?: string;
  /** Default: true. */
  worker?: boolean;
  stateDir?: string;
  /** For a single hub, besides its config's. */
  metricsUrls?: string[];
  /** For one person's machine: these hubs, and in place of the config's `api`, only those who have a link. */
  local?: { links: SignInLinks; locations: HubLocation[] };
  log: Log;
}

export interface RunningServer {
  url: string;
  hubs: string[];
  /** Set if the config names no callers, so that the server has made a token. */
  tokenFile?: string;
  /** Rejects if the worker fails. */
  failed: Promise<unknown>;
  /** Finishes the requests under way first. */
  stop(): Promise<void>;
}

/** Less than the 30 s after which Kubernetes kills a Pod. */
const DRAIN_MS = 25_000;

export async function startServer(options: ServeOptions): Promise<RunningServer> {
  const { listen = DEFAULT_LISTEN, worker = true, stateDir, local, log } = options;
  const config = findConfig(options.config);
  const api: Partial<ApiConfig> = (!local && config?.api) || {};
  const { tls, publicUrl, limits = DEFAULT_LIMITS } = api;
  const address = parseListenAddress(listen, namesCallers(api));
  const access = local ? accessByLinks(local.links) : await accessByConfig(api, log, stateDir);
  const { authenticator, subjects, tokenFile } = access;
  const certificate = tls && new Certificate(tls);
  const app = createApp(authenticator, log, { limits, certificate });
  const locations = local?.locations ?? hubsAt(options);
  const [hubs, metrics] = [new ServedHubs(locations, config?.file, options.metricsUrls), openHubs(locations, options)];

  const known = [...hubs.names, ...Object.keys(config?.hubs ?? {})];
  const stray = subjects.flatMap((it) => it.hubs ?? []).find((it) => !known.includes(it));
  if (stray) throw new Refusal('BadConfig', `api gives roles on the hub "${stray}", and there is none of that name.`);

  const notes = new Notes(log);
  // Each answer is worded for its caller, from the sentences as they are stored.
  const unmoor = new Unmoor({ stateDir, config: config?.file, worker, logWithLevel: notes.log, wording: 'cli' });
  const temporal = new TemporalLink(unmoor, { stateDir, worker, log });
  const files = { stateDir, config: config?.file };
  const fleet = new FleetReader(files);
  const stopping = new AbortController();
  async function stop(): Promise<void> {
    stopping.abort();
    const impatience = setTimeout(() => app.server.closeAllConnections(), DRAIN_MS);
    await app.close().finally(() => clearTimeout(impatience));
    for (const part of [authenticator.sources.reviewer, fleet, ...metrics.values()]) part?.close();
    await temporal.close();
  }

  try {
    const { linked } = await temporal.open();
    const failed = linked.then(({ working }) => working);
    // A stop before Temporal is back rejects it, when nobody waits for it any more.
    failed.catch(() => undefined);
    const [policy, runs] = [new ApprovalPolicy(hubs, temporal), new RunCache(temporal)];
    const service = {
      unmoor,
      hubs,
      policy,
      temporal,
      notes,
      fleet,
      console: { publicUrl, subjects, local: local && files },
    };
    addHubScope(app, service);
    await addConsole(app);
    await addOpenApiRoute(app);
    addHealthRoutes(app, temporal);
    addMetricsRoutes(app, metrics, temporal);
    for (const add of [
      addServerRoute,
      addStartRoute,
      addTeardownRoutes,
      addAnswerRoutes,
      addObjectRoutes,
      addScheduleRoutes,
      addFleetRoutes,
      addRunViewRoutes,
      addPlanViewRoutes,
    ])
      add(app, service, runs);
    addSessionRoutes(app, { ...access, publicUrl, log });
    addEventRoute(app, service, { authenticator, mostStreams: limits.eventStreams, log });
    const url = await app.listen(address).catch((error: unknown) => {
      throw new Refusal('CannotListen', `Cannot listen on ${listen}: ${messageOf(error)}`);
    });
    certificate?.keepCurrent(app.server as unknown as TlsServer, log);
    if (!tls && !isLoopback(address.host))
      log('Warning: the API is plain HTTP, and carries tokens. Set api.tls, or put TLS in front of it.', 'warn');

    const inTurn = pLimit(1);
    async function takeOn(where: HubLocation): Promise<void> {
      const reached = await reachHub(files, where);
      hubs.identify(reached);
      // Looking must not change the settings under which open teardowns run.
      if (local) return;
      // Workers keep one set of settings for each cluster, so a laxer name must not have the last word.
      const remembered = inTurn(async () => {
        const { backend } = await linked;
        const laxity = hubs.laxityOf(reached.name);
        if (laxity) log(`Warning: ${laxity.message}`, 'warn');
        else await rememberHub(backend, reached);
      });
      if (temporal.isOpen) return remembered;
      remembered.catch((error: unknown) => {
        if (temporal.isOpen) log(`Warning: ${reached.name}: ${messageOf(error)}`, 'warn');
      });
    }
    await takeOnHubs(locations, takeOn, log, stopping.signal);
    void runs.keepWarm(stopping.signal);
    return { url, hubs: hubs.names, tokenFile, failed, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

function openHubs(locations: HubLocation[], { metricsUrls, log }: ServeOptions): Map<string, HubMetrics> {
  if (metricsUrls && locations.length !== 1)
    throw new Refusal('BadUsage', '--metrics-url belongs to one hub: choose it with --hub or --kubeconfig.');
  return new Map(
    locations.map(locateHub).map((hub) => {
      const options = metricsOptionsFor(hub, { metricsUrls, restartController: false });
      return [hub.name, new HubMetrics(hub, new MetricsPreview(options, hub.config?.metrics), log)];
    }),
  );
}
