// The one way to declare a route. Its schemas both validate requests and make the OpenAPI description.
import { describe_issues } from "@downcity/support/schema";
import { parse_json } from "@downcity/workspace/checks";
import { type Awaitable, DowncityError, is_downcity_error, message_of } from "@downcity/workspace/protocol";
import type { HonoRequest } from "hono";
import { z } from "zod";
import { from_segment } from "../client/wire.ts";
import type { Access } from "./users/access.ts";

export const V1 = "/v1";

type Shape = z.ZodRawShape;
type Parsed<Fields extends Shape> = z.output<z.ZodObject<Fields>>;

/** A request whose query and body have been validated. */
export interface Input<Query = { workspace?: string | undefined }, Body = unknown> {
  /** The value of a `{name}` in the path. That of `{session}` has passed `access.session_id`. */
  param(name: string): string;
  query: Query;
  body: Body;
  request: Request;
  access: Access;
}

interface Operation<Found, Query extends Shape, Body extends Shape> {
  summary: string;
  query?: Query;
  body?: Body;
  /** For a protocol of somebody else's, whose clients may add to the body. */
  ignores_other_fields?: boolean;
  /** The response's JSON. Default: an empty object. */
  result?: z.ZodType;
  /** In place of `result`: the `data` of the response's server-sent events. */
  events?: z.ZodType;
  run(input: Found & Input<Parsed<Query>, Parsed<Body>>): Awaitable<object | void>;
}

export interface Route extends Omit<Operation<object, Shape, Shape>, "query" | "body"> {
  method: "get" | "post" | "put" | "delete";
  path: string;
  /** Its `operationId`. */
  name: string;
  query: z.ZodObject;
  body: z.ZodObject | undefined;
}

export type Resource<Found extends object> = ReturnType<typeof resource<Found>>;

/**
 * Declares the routes under one path, as in `get("/messages", "get_messages", { ... })`. Each takes `common_query`.
 * `find` looks up what the path names, and a route's `run` gets the result along with the request.
 */
export function resource<Found extends object>(
  prefix: string,
  common_query: Shape,
  find: (input: Input) => Awaitable<Found>,
  base = V1,
) {
  const declare =
    (method: Route["method"]) =>
    <Query extends Shape, Body extends Shape>(path: string, name: string, operation: Operation<Found, Query, Body>) => {
      const query = z.strictObject({ ...common_query, ...operation.query });
      const body = operation.body && (operation.ignores_other_fields ? z.object : z.strictObject)(operation.body);
      const run = async (input: Input<never, never>) => operation.run({ ...input, ...(await find(input)) });
      return { ...operation, method, path: `${base}${prefix}${path}`, name, query, body, run } as Route;
    };
  return { get: declare("get"), post: declare("post"), put: declare("put"), delete: declare("delete") };
}

/** Declares routes that look nothing up first. */
export const root = resource("", {}, () => ({}));

export async function run_route(
  route: Route,
  incoming: HonoRequest,
  request: Request,
  access: Access,
): Promise<Response> {
  const query = validate("query", route.query, incoming.query());
  const body = route.body ? validate("body", route.body, parse_body(await incoming.arrayBuffer())) : {};
  const param = (name: string) => {
    const value = from_segment(incoming.param(name) as string);
    return name === "session" ? access.session_id(value) : value;
  };
  const result = await route.run({ param, query, body, request, access });
  return result instanceof Response ? result : Response.json(result ?? {});
}

/** An empty body is an empty object. */
function parse_body(bytes: ArrayBuffer): unknown {
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
    return text.trim() === "" ? {} : parse_json(text, "The body");
  } catch (cause) {
    const message = is_downcity_error(cause) ? cause.message : `The body must be JSON in UTF-8: ${message_of(cause)}`;
    throw new DowncityError("INVALID_REQUEST", message, { cause });
  }
}

function validate(part: string, schema: z.ZodObject, value: unknown): Record<string, unknown> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const faults = describe_issues(result.error.issues).slice(0, 1000);
  throw new DowncityError("INVALID_OPTION", `The request's ${part} is not valid: ${faults}.`);
}
