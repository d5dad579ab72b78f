import http from 'node:http';
import https from 'node:https';
import { createSecureContext } from 'node:tls';
import { HttpProxyAgent, HttpsProxyAgent } from 'hpagent';
import { readTextFile } from '../io/text-file.js';
import type { Credentials } from './kubeconfig.js';
import { proxyFor } from './proxy.js';
import type { Login } from './transport.js';

/** The login for credentials that need no program run, and no token refreshed. */
export function staticLogin(url: string, { cluster, user }: Pick<Credentials, 'cluster' | 'user'>): Login {
  const fromEnv = cluster['proxy-url'] ? undefined : proxyFor(new URL(url));
  if (fromEnv && !URL.canParse(fromEnv)) throw new Error('HTTPS_PROXY or HTTP_PROXY is not a URL');
  const proxy = fromEnv ?? cluster['proxy-url'];
  const pem = {
    ca: pemOf(cluster['certificate-authority'], cluster['certificate-authority-data']),
    cert: pemOf(user['client-certificate'], user['client-certificate-data']),
    key: pemOf(user['client-key'], user['client-key-data']),
  };
  const trust = {
    ...(cluster['insecure-skip-tls-verify'] === true && { rejectUnauthorized: false }),
    ...(cluster['tls-server-name'] && { servername: cluster['tls-server-name'] }),
  };
  return {
    auth: user.username ? `${user.username}:${user.password ?? ''}` : undefined,
    headers: {
      ...(user.token && { authorization: `Bearer ${user.token}` }),
      ...(user.as && { 'impersonate-user': user.as }),
      ...(user['as-groups']?.length && { 'impersonate-group': user['as-groups'] }),
    },
    route: JSON.stringify([pem, trust, proxy]),
    proxyFromEnv: fromEnv && new URL(fromEnv).host,
    async newAgent(proxyHeaders) {
      // One context for all connections: making it costs more than a handshake.
      const options = { ...trust, secureContext: createSecureContext(pem), keepAlive: true };
      const isTls = url.startsWith('https:');
      if (!proxy) return isTls ? new https.Agent(options) : new http.Agent(options);
      if (proxy.startsWith('socks')) return socksAgent(proxy, options);
      const tunnel = { ...options, proxy, proxyRequestOptions: { headers: fromEnv ? undefined : proxyHeaders } };
      return isTls ? new HttpsProxyAgent(tunnel) : new HttpProxyAgent(tunnel);
    },
  };
}

async function socksAgent(proxy: string, options: https.AgentOptions): Promise<http.Agent> {
  const { SocksProxyAgent } = await import('socks-proxy-agent');
  // For Go, a SOCKS proxy always resolves the name.
  return new SocksProxyAgent(proxy.replace(/^socks5:/, 'socks5h:'), options);
}

/** A kubeconfig gives each certificate and key as a file or in base64. */
export function pemOf(file?: string | null, base64?: string | null): string | undefined {
  return file ? readTextFile(file) : Buffer.from(base64 ?? '', 'base64').toString() || undefined;
}
