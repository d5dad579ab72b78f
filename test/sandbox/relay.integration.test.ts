import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { Relay } from '../../sandbox/control-plane/relay.js';
import { until } from '../../sandbox/until.js';
import { LOOPBACK } from '../../worker/ports.js';

const cleanUps = [];
afterEach(() => cleanUps.splice(0).forEach((cleanUp) => cleanUp()));

async function clientOfRelayTo(serve) {
  const server = createServer({ allowHalfOpen: true }, (socket) => serve(socket.on('error', () => {})));
  await once(server.listen(0, LOOPBACK), 'listening');
  const relay: any = new Relay(0, (server.address() as any).port);
  await relay.open();
  cleanUps.push(() => (relay.close(), server.close()));
  return { relay, client: connect(relay.server.address().port, LOOPBACK) };
}

test('keeps no socket when the server has a last word for a client that left, as TLS does', async () => {
  const { relay, client } = await clientOfRelayTo((socket) =>
    socket.resume().once('end', () => setTimeout(() => socket.end('goodbye'), 50)),
  );
  await once(client.end('hello').resume(), 'close');
  await until('the sockets to close', () => relay.sockets.size === 0, { timeoutSeconds: 10 });
  expect(relay.sockets.size).toBe(0);
});

test('delivers all of an answer whose server has already hung up', async () => {
  const answer = Buffer.alloc(8 << 20);
  const { client } = await clientOfRelayTo((socket) => socket.end(answer));
  expect(Buffer.concat(await client.toArray())).toHaveLength(answer.length);
});
