import type { TLSConfig } from '@temporalio/client';
import { attachToEmbeddedServer } from './embedded/index.js';
import { checkExternalServer } from './external/index.js';

export interface TemporalServer {
  embedded: boolean;
  address: string;
  namespace: string;
  uiUrl?: string;
  /** For both `Connection.connect` and `NativeConnection.connect`. May hold secrets. */
  connectionOptions: {
    address: string;
    tls?: TLSConfig | boolean;
    apiKey?: string;
    channelArgs?: Record<string, number>;
  };
  /** Close connections and workers first. Safe to call twice. */
  release(): Promise<void>;
}

export interface TemporalOptions {
  stateDir: string;
  env?: NodeJS.ProcessEnv;
  log?: (line: string) => void;
}

/** The server that TEMPORAL_ADDRESS names, else the state folder's own. Its namespace is usable on return. */
export function openTemporal({
  stateDir,
  env = process.env,
  log = () => {},
}: TemporalOptions): Promise<TemporalServer> {
  return env.TEMPORAL_ADDRESS ? checkExternalServer(env, log) : attachToEmbeddedServer(stateDir, env, log);
}
