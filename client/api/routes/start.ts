import { KINDS } from '../../../model/kinds.js';
import { Refusal } from '../../../model/refusal.js';
import type { Teardown } from '../../../model/teardown.js';
import { type HubLocation, locateHub, locateMember, type MemberLocation } from '../../hub-access.js';
import { withLaunch } from '../../start.js';
import type { Api } from '../app.js';
import type { Caller } from '../caller.js';
import { readQuery, type StartRequest, startSchema } from '../schemas/requests.js';
import { orphanReportSchema, teardownSchema } from '../schemas/responses.js';
import { type Service, signatureOf } from '../service.js';

export function addStartRoute(app: Api, service: Service): void {
  app.post(
    '/v1/teardowns',
    {
      config: { access: 'request', hubIn: 'body' },
      schema: {
        operationId: 'startTeardown',
        summary: 'Start a teardown (202), or get the one that exists, a plan, or the orphans (200)',
        querystring: readQuery,
        body: startSchema,
        response: { 200: teardownSchema.or(orphanReportSchema), 202: teardownSchema },
      },
    },
    async ({ body, caller, query: { full } }, reply) => {
      if (body.kind === 'sweep' && !body.delete && !body.dryRun) {
        const { hub, ...input } = body;
        return service.unmoor.findOrphans({ ...input, ...service.hubs.find(hub).location });
      }
      const { teardown, isNew } = await withLaunch(() =>
        service.notes.addedTo(() => begin(service, caller, body, full)),
      );
      if (isNew) reply.code(202).header('location', `/v1/teardowns/${teardown.id}`);
      return teardown;
    },
  );
}

export async function begin(service: Service, caller: Caller, body: StartRequest, full?: boolean): Promise<Teardown> {
  const { unmoor, hubs, policy, temporal } = service;
  const { hub, ...input } = { ...body, ...signatureOf(caller) };
  policy.checkWaiver(caller, body);
  if (input.kind === 'verify') {
    await temporal.demand();
    const unjoin = await unmoor.status(input.id);
    const itsHub = await policy.hubOf(unjoin);
    policy.checkRequest(caller, itsHub, input.approve);
    const { location } = hubs.find(hub ?? hubs.nameOf(itsHub));
    return unmoor.verify(input.id, { ...input, ...location, ...memberOf(location, unjoin) });
  }
  const { name, location } = hubs.find(hub);
  policy.checkRequest(caller, { name }, input.kind === 'guard' ? ['plan'] : input.approve);
  const dryRun = input.kind !== 'guard' && input.dryRun;
  if (!dryRun) await temporal.demand();
  switch (input.kind) {
    case 'unjoin':
      return unmoor[dryRun ? 'planUnjoin' : 'unjoin']({ ...input, ...location }, { full });
    case 'drain':
      return unmoor[dryRun ? 'planDrain' : 'drain']({ ...input, ...location }, { full });
    case 'roll':
      return unmoor[dryRun ? 'planRoll' : 'roll']({ ...input, ...location }, { full });
    case 'replace':
      return unmoor[dryRun ? 'planReplace' : 'replace']({ ...input, ...location }, { full });
    case 'uncordon':
      return unmoor[dryRun ? 'planUncordon' : 'uncordon']({ ...input, ...location }, { full });
    case 'delete':
      return unmoor[dryRun ? 'planDelete' : 'delete']({ ...input, ...location }, { full });
    case 'sweep':
      return unmoor[dryRun ? 'planSweep' : 'sweep']({ ...input, ...location }, { full });
    case 'guard':
      // The caller follows it like any other teardown.
      return unmoor.guard({ ...input, ...location }, { signal: AbortSignal.abort() });
  }
}

function memberOf(hub: HubLocation, { kind, state, target }: Teardown): MemberLocation {
  const member = locateMember({}, locateHub(hub).source, target.name);
  // The library would ask for a flag that a caller cannot give.
  if (!member && KINDS[kind].removesMember && state === 'completed')
    throw new Refusal('NoMemberAccess', `The server's config has no kubeconfig for ${target.name} under members.`);
  return { memberKubeconfig: member?.files[0], memberContext: member?.context };
}
