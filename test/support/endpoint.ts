import { once } from 'node:events';
import http, { type RequestListener } from 'node:http';
import https, { type ServerOptions } from 'node:https';
import type { AddressInfo } from 'node:net';

/** Stands in for a controller's metrics port. Set `answer` to a page, or to a handler. */
export async function startEndpoint(
  answer: string | RequestListener,
  { host = '127.0.0.1', port = 0, tls = undefined as ServerOptions | undefined } = {},
) {
  const endpoint = { answer, port, url: '', requests: [] as http.IncomingMessage[], stop: () => undefined };
  const listener: RequestListener = (request, response) => {
    endpoint.requests.push(request);
    if (typeof endpoint.answer !== 'string') return endpoint.answer(request, response);
    response.writeHead(200, { 'content-type': 'text/plain; version=0.0.4' }).end(endpoint.answer);
  };
  const server = tls ? https.createServer(tls, listener) : http.createServer(listener);
  await once(server.listen(port, host), 'listening');
  endpoint.port = (server.address() as AddressInfo).port;
  endpoint.url = `${tls ? 'https' : 'http'}://${host}:${endpoint.port}/metrics`;
  endpoint.stop = () => void server.close().closeAllConnections();
  return endpoint;
}
