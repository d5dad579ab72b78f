import type { FastifyRequest } from 'fastify';
import { Refusal } from '../../model/refusal.js';
import type { Api } from './app.js';
import { type Caller, demandRole } from './caller.js';
import type { ServedHubs } from './hubs.js';
import { Problem } from './problem.js';
import type { Service } from './service.js';

type Hub = { name: string; id?: string };

/** A teardown's hub is told by its identity: the name may be a context's, of whoever started it. */
export function rolesOn(caller: Pick<Caller, 'grants'>, hub: Hub, hubs: ServedHubs): Caller['roles'] {
  const isIt = (name: string): boolean => (hub.id === undefined ? name === hub.name : hubs.identityOf(name) === hub.id);
  return caller.grants.filter((grant) => grant.hubs?.some(isIt) ?? true).flatMap(({ roles }) => roles);
}

export function canView(caller: Caller, hub: Hub, hubs: ServedHubs): boolean {
  return rolesOn(caller, hub, hubs).length > 0;
}

export function namesFor(caller: Caller, hubs: ServedHubs): string[] {
  return hubs.names.filter((name) => canView(caller, { name, id: hubs.identityOf(name) }, hubs));
}

/** Leaves a caller only the roles that it has on each hub which the request touches. Add it before the routes. */
export function addHubScope(app: Api, service: Service): void {
  app.addHook('onRoute', ({ url, config }) => {
    if (config?.access !== 'public' && !config?.hubIn)
      throw new Error(`The route ${url} does not say where its hub is.`);
  });
  app.addHook('preHandler', async (request) => {
    const { access = 'public' } = request.routeOptions.config;
    if (access === 'public' || request.caller.grants.every(({ hubs }) => !hubs)) return;
    for (const hub of await hubsOf(request, service)) {
      const { caller } = request;
      const roles = rolesOn(caller, hub, service.hubs).filter((role) => role === 'view' || caller.roles.includes(role));
      request.caller = { ...caller, roles };
      demandRole(request.caller, [access].flat(), ' on that hub');
    }
  });
}

/** Its refusals suggest no names, which might be of other hubs. */
async function hubsOf({ routeOptions, params, body, caller }: FastifyRequest, service: Service): Promise<Hub[]> {
  const { unmoor, hubs, policy, temporal } = service;
  const { id, name, hub: inPath } = params as Partial<Record<string, string>>;
  const given = (body ?? {}) as { hub?: string; id?: string; takeOver?: boolean };
  const named = (wanted = hubs.names.length === 1 ? hubs.names[0] : undefined): Hub => {
    if (wanted !== undefined && hubs.names.includes(wanted)) return { name: wanted, id: hubs.identityOf(wanted) };
    const known = `The hubs: ${namesFor(caller, hubs).join(', ') || 'none'}.`;
    if (wanted === undefined) throw new Problem(400, 'BadUsage', `Name a hub. ${known}`);
    throw new Problem(404, 'UnknownHub', `No such hub. ${known}`);
  };
  const unknown = (error: unknown): never => {
    const isUnknown = error instanceof Refusal && error.code.startsWith('Unknown');
    throw isUnknown ? new Problem(404, error.code, 'There is no such teardown or schedule.') : error;
  };
  const ofTeardown = async (wanted: string): Promise<Hub[]> => {
    await temporal.demand();
    const own = await policy.recordedHubOf(wanted);
    // What is taken over is on the named hub, and may be new here.
    if (given.takeOver) return [named(given.hub), ...(own ? [own] : [])];
    // An exported receipt has only a name, which does not tell its hub.
    const hub = own ?? { name: (await unmoor.status(wanted).catch(unknown)).hub, id: '' };
    return given.hub === undefined ? [hub] : [hub, named(given.hub)];
  };

  switch (routeOptions.config.hubIn) {
    case 'body':
      return given.id === undefined ? [named(given.hub)] : ofTeardown(given.id);
    case 'path':
      return [named(inPath)];
    case 'teardown':
      return ofTeardown(id ?? '');
    case 'schedule': {
      await temporal.demand();
      const { hub, hubId } = await unmoor.schedules.get(name ?? '').catch(unknown);
      return [{ name: hub, id: hubId }];
    }
    default:
      return [];
  }
}
