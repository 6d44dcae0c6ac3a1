import { describe_issues } from "@downcity/support/schema";
import { type Awaitable, DowncityError } from "@downcity/workspace/protocol";
import type { HonoRequest } from "hono";
import { z } from "zod";
import { from_segment } from "../client/wire.ts";
import { read_json } from "./body.ts";

type Shape = z.ZodRawShape;
type Parsed<Fields extends Shape> = z.output<z.ZodObject<Fields>>;

export interface Asked<Query = { workspace?: string | undefined }, Body = unknown> {
  /** The value of a `{name}` in the path. */
  param(name: string): string;
  query: Query;
  body: Body;
  request: Request;
}

interface Definition<Query extends Shape, Body extends Shape> {
  method: "get" | "post" | "put" | "delete";
  /** Under `/v1`. */
  path: string;
  /** Its `operationId`. */
  name: string;
  summary: string;
  query?: Query;
  body?: Body;
  /** The JSON that is answered. Left out, an empty object. */
  result?: z.ZodType;
  /** In place of `result`: the `data` of the server-sent events that are answered. */
  events?: z.ZodType;
  run(asked: Asked<Parsed<Query>, Parsed<Body>>): Awaitable<object | void>;
}

/** One operation. Its schemas both validate requests and make the OpenAPI description. */
export interface Route extends Omit<Definition<Shape, Shape>, "query" | "body"> {
  query: z.ZodObject;
  body: z.ZodObject | undefined;
}

export function route<Query extends Shape, Body extends Shape>(definition: Definition<Query, Body>): Route {
  const { query = {}, body } = definition;
  return { ...definition, query: z.strictObject(query), body: body && z.strictObject(body) } as Route;
}

export async function answer(route: Route, incoming: HonoRequest, max_body_bytes: number): Promise<Response> {
  const query = checked("query", route.query, incoming.query());
  const body = route.body ? checked("body", route.body, await read_json(incoming.raw, max_body_bytes)) : {};
  const param = (name: string) => from_segment(incoming.param(name) as string);
  const result = await route.run({ param, query, body, request: incoming.raw });
  return result instanceof Response ? result : Response.json(result ?? {});
}

function checked(part: string, schema: z.ZodObject, value: unknown): Record<string, unknown> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const faults = describe_issues(result.error.issues).slice(0, 1000);
  throw new DowncityError("INVALID_OPTION", `The request's ${part} is not valid: ${faults}.`);
}
