import { z } from "zod";
import { createDocument, type ZodOpenApiOperationObject, type ZodOpenApiPathsObject } from "zod-openapi";
import type { Route } from "./route.ts";
import { error_info } from "./shapes.ts";

const EVENTS =
  "Server-sent events. The schema is that of the data of those with no name. The first is named `open` or `reload`.";
const RESUME =
  "Resumes after this event, on the process that sent it and for a limited time. Otherwise the first event is named `reload`.";
const PATHS = "In a path, percent-encode an id, and put `~` before one that is `.` or `..` or that starts with `~`.";

const json = (schema: z.ZodType) => ({ "application/json": { schema } });

function operation({ name, summary, path, query, body, result, events }: Route): ZodOpenApiOperationObject {
  const in_path = Object.fromEntries([...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => [name, z.string()]));
  const headers = path.endsWith("/events") ? { "Last-Event-ID": z.string().optional().describe(RESUME) } : {};
  return {
    operationId: name,
    summary,
    requestParams: { path: z.object(in_path), query, header: z.object(headers) },
    requestBody: body && { required: !body.safeParse({}).success, content: json(body) },
    responses: {
      200: events
        ? { description: EVENTS, content: { "text/event-stream": { schema: events } } }
        : { description: "Done.", content: json(result ?? z.object({})) },
      default: { $ref: "#/components/responses/Failure" },
    },
  };
}

export function describe_api(routes: readonly Route[]): object {
  const paths: ZodOpenApiPathsObject = {};
  for (const route of routes) paths[route.path] = { ...paths[route.path], [route.method]: operation(route) };
  const failure = json(z.object({ error: error_info }));
  const components = {
    securitySchemes: { token: { type: "http", scheme: "bearer" } },
    responses: { Failure: { description: "After a 503 the request may be sent again.", content: failure } },
  } as const;
  const info = { title: "Downcity", version: "1", description: PATHS };
  return createDocument(
    { openapi: "3.1.0", info, security: [{ token: [] }], paths, components },
    // Later versions may add fields to a response.
    { override: ({ io, jsonSchema: schema }) => io === "output" && delete schema.additionalProperties },
  );
}
