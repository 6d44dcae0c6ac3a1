// Rules that several providers share.
import { createHash } from "node:crypto";

export class Refusal extends Error {}

export function demand(condition, message) {
  if (!condition) throw new Refusal(message);
}

export const is_blank = (text) => typeof text !== "string" || text.trim() === "";
export const NAME = /^[\w-]{1,64}$/;

export function check_unique(values, what) {
  demand(new Set(values).size === values.length, `${what} must be unique`);
}

export function check_answered(calls, results) {
  const missing = calls.filter((id) => !results.includes(id));
  demand(missing.length === 0, `calls were found without results immediately after: ${missing}`);
  demand(
    results.length === calls.length,
    `a result must have one corresponding call in the previous message: ${results}`,
  );
}

/** Every object in a JSON value. */
export function* objects_in(value) {
  if (typeof value !== "object" || value === null) return;
  if (!Array.isArray(value)) yield value;
  for (const inner of Object.values(value)) yield* objects_in(inner);
}

/** An object at the root, in JSON Schema 2020-12. */
export function check_schema(schema, { needs_items = false } = {}) {
  demand(schema?.type === "object", "the schema must have type 'object'");
  for (const key of ["oneOf", "anyOf", "allOf", "enum", "not"]) {
    demand(!(key in schema), `the schema does not support ${key} at the top level`);
  }
  demand(!needs_items || schema.properties, "object schema missing properties");
  for (const node of objects_in(schema)) {
    const is_old = Array.isArray(node.items) || node.required === true || node.exclusiveMinimum === true;
    demand(!is_old, "JSON schema is invalid. It must match JSON Schema draft 2020-12");
    demand(!needs_items || node.type !== "array" || node.items, "array schema missing items");
    if (typeof node.$ref !== "string" || !node.$ref.startsWith("#/")) continue;
    const [, ...path] = node.$ref.split("/");
    demand(
      path.reduce((inner, key) => inner?.[key], schema),
      `reference to a schema that is not defined: ${node.$ref}`,
    );
  }
}

const MAGIC = { "image/png": "iVBORw0KGgo", "image/jpeg": "/9j/", "image/gif": "R0lGOD", "image/webp": "UklGR" };

/** `images` are `{ media_type, data }`, in base64. Bytes of no known format pass, so that a test need not draw. */
export function check_images(images, { count, bytes, side = Infinity, types = Object.keys(MAGIC) }) {
  demand(images.length <= count, `too many images: ${images.length} > ${count}`);
  for (const { media_type, data } of images) {
    demand(types.includes(media_type), `unsupported image type ${media_type}`);
    demand(data.length <= bytes, `image exceeds the maximum: ${data.length} bytes > ${bytes} bytes`);
    const real = Object.keys(MAGIC).find((type) => data.startsWith(MAGIC[type])) ?? media_type;
    demand(real === media_type, `Image does not match the provided media type ${media_type}`);
    demand(longest_side(data) <= side, `At least one of the image dimensions exceed max allowed size: ${side} pixels`);
  }
}

function longest_side(data) {
  const bytes = Buffer.from(data.slice(0, 100_000), "base64");
  if (data.startsWith(MAGIC["image/png"]) && bytes.length >= 24)
    return Math.max(bytes.readUInt32BE(16), bytes.readUInt32BE(20));
  if (!data.startsWith(MAGIC["image/jpeg"])) return 0;
  for (let at = 2; at + 9 <= bytes.length; at += 2 + bytes.readUInt16BE(at + 2)) {
    if ([0xc0, 0xc1, 0xc2].includes(bytes[at + 1]))
      return Math.max(bytes.readUInt16BE(at + 5), bytes.readUInt16BE(at + 7));
  }
  return 0;
}

export function data_urls_in(value) {
  return [...objects_in(value)].flatMap(({ image_url }) => {
    const url = image_url?.url ?? image_url;
    const start = typeof url === "string" && /^data:([^;]+);base64,/.exec(url);
    return start ? { media_type: start[1], data: url.slice(start[0].length) } : [];
  });
}

/** `marks` are in the order of the request. */
export function check_marks(marks) {
  demand(marks.length <= 4, `A maximum of 4 blocks with cache_control may be provided. Found ${marks.length}.`);
  const lives = marks.map(({ ttl = "5m" }) => ttl).join();
  demand(!/5m.*1h/.test(lives), "a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block");
}

export const marks_in = (value) => [...objects_in(value)].flatMap(({ cache_control }) => cache_control ?? []);

/** The signature of a Claude whose thinking is bound to the request that it answers. Cache marks do not count. */
export function bound_signature({ system, tools, toolConfig, messages }) {
  const unmarked = (key, value) =>
    key === "cache_control" ? undefined : Array.isArray(value) ? value.filter((block) => !block?.cachePoint) : value;
  const prefix = JSON.stringify([system, tools ?? toolConfig, messages], unmarked);
  return `bound-${createHash("sha256").update(prefix).digest("hex")}`;
}

/** `signature` is that of a block in the message at `index`. */
export function check_signature(body, index, signature) {
  demand(signature, `messages.${index}: thinking.signature: Field required`);
  if (!signature.startsWith("bound-") || body.thinking?.block_binding?.prefix_mismatch_behavior === "drop_block")
    return;
  demand(
    signature === bound_signature({ ...body, messages: body.messages.slice(0, index) }),
    `messages.${index}: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation.`,
  );
}
