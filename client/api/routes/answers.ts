import { kindOf, KINDS } from '../../../model/kinds.js';
import { Refusal } from '../../../model/refusal.js';
import type { Advance } from '../../../model/request.js';
import { type ResumeInput, VERBS } from '../../verbs/index.js';
import type { Api } from '../app.js';
import { type Caller, demandRole } from '../caller.js';
import { noGateOpen } from '../no-gate.js';
import { ANSWER_SCHEMAS, cancelSchema, idParams } from '../schemas/requests.js';
import { teardownSchema } from '../schemas/responses.js';
import { type Service, signatureOf } from '../service.js';

const SUMMARIES = {
  pause: 'Stop evictions and deletions',
  unpause: 'Go on with a paused teardown',
  approve: 'Approve the open gate, or a part of it',
  reject: 'Reject the open gate, and roll back',
} as const;

export function addAnswerRoutes(app: Api, { unmoor, hubs, policy, temporal, notes }: Service): void {
  const common = { params: idParams, response: { 200: teardownSchema } };

  /** Taking over starts a teardown, so it is judged as a request. Undefined if that teardown is open here. */
  async function adoption(
    id: string,
    caller: Caller,
    hub?: string,
    approve?: Advance[],
  ): Promise<ResumeInput | undefined> {
    if ((await temporal.records.describe(id))?.status.name === 'RUNNING') return undefined;
    demandRole(caller, ['request'], ', which it takes to take a teardown over');
    const { name, location } = hubs.find(hub);
    policy.checkRequest(caller, { name }, approve);
    return { ...location, takeOver: true };
  }

  for (const verb of ['pause', 'unpause'] as const) {
    app.post(
      `/v1/teardowns/:id/${verb}`,
      {
        config: { access: ['request', 'approve'], hubIn: 'teardown' },
        preHandler: temporal.demand,
        schema: { ...common, operationId: verb, summary: SUMMARIES[verb], body: VERBS[verb].body },
      },
      ({ params: { id }, body, caller }) => notes.addedTo(() => unmoor[verb](id, { ...body, ...signatureOf(caller) })),
    );
  }

  for (const verb of ['approve', 'reject'] as const) {
    app.post(
      `/v1/teardowns/:id/${verb}`,
      {
        config: { access: 'approve', hubIn: 'teardown' },
        preHandler: temporal.demand,
        schema: { ...common, operationId: verb, summary: SUMMARIES[verb], body: ANSWER_SCHEMAS[verb] },
      },
      async ({ params: { id }, body, caller }) => {
        const teardown = await unmoor.status(id);
        await policy.checkAnswer(caller, teardown, 'now');
        // A gate that opens from here on is not one that the policy has seen.
        if (!teardown.gate) throw noGateOpen(verb, teardown);
        return notes.addedTo(() => unmoor[verb](id, { ...body, ...signatureOf(caller) }));
      },
    );
  }

  app.post(
    '/v1/teardowns/:id/leave',
    {
      config: { access: ['request', 'approve'], hubIn: 'teardown' },
      preHandler: temporal.demand,
      schema: {
        ...common,
        operationId: 'leave',
        summary: 'Leave one workload in the member. In an unjoin that is an answer, and takes `approve`',
        body: VERBS.leave.body,
      },
    },
    async ({ params: { id }, body, caller }) => {
      const teardown = await unmoor.status(id);
      // What an unjoin keeps may run twice, which its approved plan did not show.
      if (!KINDS[teardown.each ?? teardown.kind].drainsMember) {
        demandRole(caller, ['approve'], ', which it takes to keep a workload in an unjoin');
        await policy.checkAnswer(caller, teardown, 'now');
      }
      return notes.addedTo(() => unmoor.leave(id, { ...body, ...signatureOf(caller) }));
    },
  );

  app.post(
    '/v1/teardowns/:id/skip',
    {
      config: { access: 'approve', hubIn: 'teardown' },
      preHandler: temporal.demand,
      schema: { ...common, operationId: 'skip', summary: 'Have a roll pass over one cluster', body: VERBS.skip.body },
    },
    async ({ params: { id }, body, caller }) => {
      // It lets the roll go on past a failure, as an approval would.
      await policy.checkAnswer(caller, await unmoor.status(id), 'now');
      return notes.addedTo(() => unmoor.skip(id, { ...body, ...signatureOf(caller) }));
    },
  );

  app.post(
    '/v1/teardowns/:id/override',
    {
      config: { access: 'approve', hubIn: 'teardown' },
      preHandler: temporal.demand,
      schema: {
        ...common,
        operationId: 'override',
        summary: "Go on, whatever the config's `proceed` says",
        body: VERBS.override.body,
      },
    },
    async ({ params: { id }, body, caller }) => {
      await policy.checkAnswer(caller, await unmoor.status(id), 'now');
      return notes.addedTo(() => unmoor.override(id, { ...body, ...signatureOf(caller) }));
    },
  );

  app.post(
    '/v1/teardowns/:id/cancel',
    {
      config: { access: ['request', 'approve'], hubIn: 'teardown' },
      preHandler: temporal.demand,
      schema: { ...common, operationId: 'cancel', summary: 'Cancel a teardown, and roll back', body: cancelSchema },
    },
    async ({ params: { id }, body: { gate, digest, reason, hub, takeOver }, caller }) => {
      const adopting = takeOver && (await adoption(id, caller, hub));
      if (adopting) return notes.addedTo(() => unmoor.cancel(id, { reason, ...adopting, ...signatureOf(caller) }));
      const teardown = await unmoor.status(id);
      if (kindOf(teardown).standsGuard) demandRole(caller, ['approve'], ', which it takes to lift a guard');
      if ((gate ?? digest) !== undefined) {
        const open = teardown.gate;
        if (!open) throw noGateOpen('cancel', teardown);
        if ((gate ?? open.name) !== open.name || (digest ?? open.digest) !== open.digest)
          throw new Refusal('GateMismatch', `Cannot cancel ${id}: the open gate is ${open.name}, at ${open.digest}.`);
      }
      return notes.addedTo(() => unmoor.cancel(id, { reason, ...signatureOf(caller) }));
    },
  );

  app.post(
    '/v1/teardowns/:id/resume',
    {
      config: { access: ['request', 'approve'], hubIn: 'teardown' },
      preHandler: temporal.demand,
      schema: {
        ...common,
        operationId: 'resume',
        summary: 'Have an open teardown look again, and answer its gates in advance',
        body: VERBS.resume.body,
      },
    },
    async ({ params: { id }, body: { hub, takeOver, ...input }, caller }) => {
      policy.checkWaiver(caller, input);
      const adopting = takeOver ? await adoption(id, caller, hub, input.approve) : undefined;
      if (input.approve?.length && !adopting) await policy.checkAnswer(caller, await unmoor.status(id), 'inAdvance');
      return notes.addedTo(async () => {
        await unmoor.resume(id, { ...input, ...hubs.ifNamed(hub), ...adopting, ...signatureOf(caller) });
        return unmoor.status(id);
      });
    },
  );
}
