import { once } from 'node:events';
import { rm } from 'node:fs/promises';
import path from 'node:path';
import open from 'open';
import { OWNER_ONLY, replaceFile } from '../../io/replace-file.js';
import { API_ROLES } from '../../model/api-config.js';
import { localHubs } from '../api/local-hubs.js';
import { startServer } from '../api/serve.js';
import { SignInLinks } from '../api/sign-in/links.js';
import { localUser } from '../inputs.js';
import { EXIT } from './exit-codes.js';
import type { Invocation } from './invocation.js';

/** Serves the console on loopback to this user alone, until Ctrl-C. */
export async function ui({ unmoor, terminal, flags, signal }: Invocation): Promise<number> {
  const [{ stateDir, config }, { log }, links] = [flags, terminal, new SignInLinks()];
  const locations = await localHubs(flags, log);
  const location = await unmoor.location();
  const { embedded: worker, uiUrl } = location;
  const server = await startServer({
    config,
    stateDir,
    worker,
    log,
    listen: '127.0.0.1:0',
    local: { links, locations },
  });
  // Other users can read a program's arguments, so the browser gets the link from a file.
  const launcher = path.join(location.stateDir, `console-${process.pid}.html`);
  try {
    const link = links.issue(server.url, localUser(), [...API_ROLES]);
    terminal.result({ ...location, consoleUrl: server.url, link }, [link]);
    terminal.note(
      ...(uiUrl ? [`Temporal UI: ${uiUrl}`] : []),
      `The link signs you in to the console once. ${worker ? 'Open teardowns advance meanwhile. ' : ''}Ctrl-C stops.`,
    );
    if (flags.browser && terminal.interactive) {
      await replaceFile(launcher, `<meta http-equiv="refresh" content="0;url=${link}">`, OWNER_ONLY);
      // The link has been printed.
      await open(launcher).catch(() => undefined);
    }
    if (!signal.aborted) await Promise.race([server.failed, once(signal, 'abort')]);
    return EXIT.ok;
  } finally {
    await Promise.all([server.stop(), rm(launcher, { force: true })]);
  }
}
