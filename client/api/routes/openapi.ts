import { STATUS_CODES } from 'node:http';
import { fastifySwagger, type SwaggerTransform, type SwaggerTransformObject } from '@fastify/swagger';
import { createJsonSchemaTransform, createJsonSchemaTransformObject } from 'fastify-type-provider-zod';
import { z } from 'zod';
import { VERSION } from '../../../io/user-agent.js';
import type { Api } from '../app.js';
import { PROBLEM_TYPE } from '../problem.js';
import { NAMED_SCHEMAS, problemSchema } from '../schemas/responses.js';

for (const [id, schema] of Object.entries(NAMED_SCHEMAS)) z.globalRegistry.add(schema, { ...schema.meta(), id });

const zodToJsonConfig: Pick<z.core.ToJSONSchemaParams, 'override'> = {
  // A result may gain fields, which must not fail a generated client.
  override({ zodSchema, jsonSchema }) {
    if (zodSchema instanceof z.ZodObject && !zodSchema.def.catchall) delete jsonSchema.additionalProperties;
  },
};
const fromZod = createJsonSchemaTransform({ zodToJsonConfig });

const response = (description: string | undefined, type: string, schema: unknown): object => ({
  description,
  content: { [type]: { schema } },
});

/** Adds what every route has: who may call it, and a problem document for any failure. */
const transform: SwaggerTransform = (operation) => {
  const { route, schema, url } = operation;
  if (schema.hide) return { schema, url };
  const [type = 'application/json'] = schema.produces ?? [];
  const roles = [route.config?.access].flat();
  const successes = Object.entries(schema.response as object).map(
    ([status, result]) => [status, response(STATUS_CODES[status], type, result)] as const,
  );
  const described = {
    ...schema,
    ...(roles.includes('public') ? { security: [] } : { description: `Needs the role ${roles.join(' or ')}.` }),
    response: {
      ...Object.fromEntries(successes),
      default: response('A refusal or failure', PROBLEM_TYPE, problemSchema),
    },
  };
  return fromZod({ ...operation, schema: described });
};

/** The library adds an `…Input` twin of each named schema, and no request has one of those. */
const transformObject: SwaggerTransformObject = (given) => {
  const document = createJsonSchemaTransformObject({ zodToJsonConfig })(given);
  if ('components' in document)
    for (const name of Object.keys(NAMED_SCHEMAS)) delete document.components?.schemas?.[`${name}Input`];
  return document;
};

/** Serves a description of every route that is added from here on, made from the schemas that check it. */
export async function addOpenApiRoute(app: Api): Promise<void> {
  await app.register(fastifySwagger, {
    openapi: {
      openapi: '3.1.0',
      info: { title: 'unmoor', version: VERSION },
      security: [{ bearer: [] }],
      components: { securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } } },
    },
    convertConstToEnum: false,
    transform,
    transformObject,
  });
  app.get(
    '/openapi.json',
    {
      config: { access: 'public' },
      schema: { operationId: 'getOpenApi', summary: 'This document', response: { 200: z.unknown() } },
    },
    () => app.swagger(),
  );
}
