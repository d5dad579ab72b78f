import { VERSION } from '../../../io/user-agent.js';
import type { Location } from '../../unmoor.js';
import type { Api } from '../app.js';
import { namesFor, rolesOn } from '../hub-scope.js';
import { serverSchema } from '../schemas/responses.js';
import type { Service } from '../service.js';

export function addServerRoute(app: Api, service: Service): void {
  const {
    hubs,
    console: { publicUrl },
  } = service;
  app.get(
    '/v1/server',
    {
      config: { access: 'view', hubIn: 'list' },
      schema: {
        operationId: 'getServer',
        summary: "The server's hubs, and who it takes the caller for",
        response: { 200: serverSchema },
      },
    },
    async ({ caller }) => {
      const names = namesFor(caller, hubs);
      const rolesByHub = Object.fromEntries(
        names.map((name) => [name, rolesOn(caller, { name, id: hubs.identityOf(name) }, hubs)]),
      );
      const uiUrl = await temporalUiOf(service);
      return { version: VERSION, hubs: names, uiUrl, consoleUrl: publicUrl, caller, rolesByHub };
    },
  );
}

/** The embedded server's UI is on this machine's loopback, and for its owner alone. */
export async function temporalUiOf({ unmoor, temporal, console }: Service): Promise<string | undefined> {
  const { embedded, uiUrl }: Partial<Location> = temporal.isOpen ? await unmoor.location() : {};
  return embedded && !console.local ? undefined : uiUrl;
}
