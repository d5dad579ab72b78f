import { isInCascade } from '../../../model/explanation.js';
import { titleOf } from '../../../model/title.js';
import { locateHub } from '../../hub-access.js';
import { VERBS } from '../../verbs/index.js';
import type { Api } from '../app.js';
import { previewRequestSchema } from '../schemas/requests.js';
import { previewSchema, whyViewSchema } from '../schemas/views.js';
import type { Service } from '../service.js';
import { commandFor, Commands } from '../views/commands.js';
import { Listings } from '../views/listings.js';
import { chainOf, planViewOf } from '../views/plan.js';
import { begin } from './start.js';

/** A preview is not stored, so there is no asking for the rest. */
const ROWS_IN_A_PREVIEW = 200;

/** The views that read a hub, and write nothing. */
export function addPlanViewRoutes(app: Api, service: Service): void {
  const { unmoor, hubs, notes, temporal } = service;

  app.post(
    '/v1/views/preview',
    {
      config: { access: 'request', hubIn: 'body' },
      preHandler: temporal.demand,
      schema: {
        operationId: 'preview',
        summary: 'The plan of a request to start, and the command that asks for the same. It writes nothing',
        body: previewRequestSchema,
        response: { 200: previewSchema },
      },
    },
    (request) =>
      notes.addedTo(async () => {
        const { body, caller } = request;
        const planned = await begin(service, caller, { ...body, dryRun: true }, true);
        const { name, location } = hubs.find(body.hub);
        const isOpen = (await temporal.records.describe(planned.id))?.status.name === 'RUNNING';
        // One may come to apply between the preview and the start.
        const mayStand = planned.sweep?.selector && locateHub(location).config?.approvals.standing.length;
        return {
          open: isOpen ? planned.id : undefined,
          nameToType: mayStand ? name : undefined,
          title: titleOf(planned),
          target: planned.target,
          plan: planViewOf(planned, new Listings(ROWS_IN_A_PREVIEW)),
          line: new Commands(service, request, name).lineOf(commandFor(body)),
        };
      }),
  );

  app.post(
    '/v1/views/why',
    {
      config: { access: 'view', hubIn: 'body' },
      schema: {
        operationId: 'getWhyView',
        summary: "What blocks an object's deletion, as a tree with its root causes marked",
        body: VERBS.why.body,
        response: { 200: whyViewSchema },
      },
    },
    async (request) => {
      const { hub, ...input } = request.body;
      const { name, location } = hubs.find(hub);
      const explanation = await unmoor.why({ ...input, ...location });
      const { target, state, blockers } = explanation;
      const commands = new Commands(service, request, name);
      return {
        target,
        state: state === 'present' && isInCascade(explanation) ? ('terminating' as const) : state,
        tree: chainOf(blockers, (cause) => commands.split(cause)),
      };
    },
  );
}
