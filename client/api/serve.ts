import { messageOf, Refusal } from '../../model/refusal.js';
import { findConfig } from '../../worker/config.js';
import { Backend, type Log } from '../backend.js';
import { type HubLocation, hubsAt, locateHub, reachHub } from '../hub-access.js';
import { metricsOptionsFor } from '../inputs.js';
import { takeOnHubs } from '../served-hubs.js';
import { rememberHub } from '../sweep.js';
import { DEFAULT_LISTEN, isLoopback, parseListenAddress } from './address.js';
import { createApp } from './app.js';
import { Authenticator } from './auth.js';
import { HubMetrics } from './hub-metrics.js';
import { Census } from './own-metrics/census.js';
import { addHealthRoutes } from './routes/health.js';
import { addMetricsRoutes } from './routes/metrics.js';

export interface ServeOptions extends HubLocation {
  /** HOST:PORT. Anything but loopback needs `api.tokens` in the config. */
  listen?: string;
  /** Default: true. */
  worker?: boolean;
  stateDir?: string;
  /** For a single hub, besides its config's. */
  metricsUrls?: string[];
  log: Log;
}

export interface RunningServer {
  url: string;
  hubs: string[];
  /** Rejects if the worker fails. */
  failed: Promise<unknown>;
  /** Finishes the requests under way first. */
  stop(): Promise<void>;
}

export async function startServer(options: ServeOptions): Promise<RunningServer> {
  const { listen = DEFAULT_LISTEN, worker = true, log } = options;
  const tokens = findConfig(options.config)?.api.tokens ?? [];
  const address = parseListenAddress(listen, tokens.length > 0);
  const app = createApp(new Authenticator(tokens), log);
  const locations = hubsAt(options);
  const hubs = openHubs(locations, options);

  const backend = await Backend.open(options.stateDir, log);
  const census = new Census(backend.client, log);
  const stopping = new AbortController();
  async function stop(): Promise<void> {
    stopping.abort();
    await app.close();
    census.close();
    for (const hub of hubs.values()) hub.close();
    await backend.close();
  }

  try {
    addHealthRoutes(app, backend);
    addMetricsRoutes(app, hubs, census);
    const url = await app.listen(address).catch((error: unknown) => {
      throw new Refusal('CannotListen', `Cannot listen on ${listen}: ${messageOf(error)}`);
    });
    if (!isLoopback(address.host)) log('Warning: the API is plain HTTP. Put TLS in front of it, as it carries tokens.');
    const remember = async (where: HubLocation): Promise<void> => rememberHub(backend, await reachHub(where), where);
    await takeOnHubs(locations, remember, log, stopping.signal);
    const failed = worker ? (await backend.work()).stopped : new Promise(() => undefined);
    return { url, hubs: [...hubs.keys()], failed, stop };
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
      return [hub.name, new HubMetrics(hub, { options, config: hub.config?.metrics }, log)];
    }),
  );
}
