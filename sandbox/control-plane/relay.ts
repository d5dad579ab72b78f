import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { LOOPBACK } from '../../worker/ports.js';

/** The port at which others reach a member. Closing it looks like the member's death, and is undone at once. */
export class Relay {
  private readonly sockets = new Set<Socket>();
  private readonly server = createServer({ noDelay: true }, (client) => {
    const target = connect({ host: LOOPBACK, port: this.targetPort, noDelay: true });
    this.forward(client, target);
    this.forward(target, client);
  });

  constructor(
    private readonly port: number,
    public targetPort: number,
  ) {}

  async open(): Promise<void> {
    if (!this.server.listening) await once(this.server.listen(this.port, LOOPBACK), 'listening');
  }

  close(): void {
    if (this.server.listening) this.server.close();
    for (const socket of this.sockets) socket.destroy();
  }

  private forward(from: Socket, to: Socket): void {
    this.sockets.add(from);
    from.on('error', () => to.destroy());
    from.once('close', () => {
      this.sockets.delete(from);
      // Nobody reads it any more, so it would never see its own end.
      to.destroySoon();
    });
    from.pipe(to);
  }
}
