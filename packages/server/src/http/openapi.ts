import { z } from "zod";
import type { Route } from "./route.ts";
import { error_info } from "./shapes.ts";

const EVENTS =
  "Server-sent events. The schema is that of the data of those with no name. `open` and `reload` have `{}`.";

const RESUME = {
  name: "Last-Event-ID",
  in: "header",
  description: "Resumes after this event. If that cannot be done, the first event is named `reload`.",
  schema: { type: "string" },
};

function content(type: string, schema: z.ZodType) {
  return { [type]: { schema: json_schema(schema) } };
}

function json_schema(schema: z.ZodType) {
  const { $schema: _, ...json } = z.toJSONSchema(schema, { io: "input" });
  return json;
}

function operation({ name, summary, path, query, body, result = z.object({}), events }: Route) {
  const in_path = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => {
    return { name, in: "path", required: true, schema: { type: "string" } };
  });
  const in_query = Object.entries(query.shape).map(([name, schema]) => ({
    name,
    in: "query",
    schema: json_schema(schema),
  }));
  const success = events ? content("text/event-stream", events) : content("application/json", result);
  return {
    operationId: name,
    summary,
    parameters: [...in_path, ...in_query, ...(events && path.endsWith("/events") ? [RESUME] : [])],
    ...(body && { requestBody: { required: !body.safeParse({}).success, content: content("application/json", body) } }),
    responses: {
      200: {
        description: events ? EVENTS : "Done.",
        content: success,
      },
      default: { $ref: "#/components/responses/Failure" },
    },
  };
}

export function describe_api(routes: readonly Route[]): object {
  const paths: Record<string, object> = {};
  for (const each of routes) paths[`/v1${each.path}`] = { ...paths[`/v1${each.path}`], [each.method]: operation(each) };
  const failure = content("application/json", z.object({ error: error_info }));
  return {
    openapi: "3.1.0",
    info: {
      title: "Downcity",
      version: "1",
      description: "In a path, put `~` before an id that is `.` or `..` or that starts with `~`.",
    },
    security: [{ token: [] }],
    paths,
    components: {
      securitySchemes: { token: { type: "http", scheme: "bearer" } },
      responses: { Failure: { description: "After a 503 the request may be sent again.", content: failure } },
    },
  };
}
