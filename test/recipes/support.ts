import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { scripted_model } from "@downcity/agent/testing";
import { isolate_plugin } from "@downcity/sandbox-vm/plugin";
import { describe, onTestFinished } from "vitest";

export * from "../../packages/host/test/support/index.ts";

export const recipe_path = (name) => join(import.meta.dirname, "../../examples/plugins", `${name}.ts`);

/** The ways to load a recipe. Each test runs once for each. */
const LOADERS = {
  "in the host": async (name, options) => (await import(recipe_path(name))).default(options),
  "in an isolate, with the grants that it declares": async (name, options) => {
    const path = recipe_path(name);
    return isolate_plugin({ path, options, allow: (await import(path)).default.grants });
  },
};

export function for_each_place(tests) {
  for (const [place, load] of Object.entries(LOADERS)) describe(place, () => tests(load, place !== "in the host"));
}

export const named_model = (modelId, replies) => ({ ...scripted_model(replies), modelId });
export const costing = (step, input_tokens) => ({ ...step, usage: { input_tokens, output_tokens: 0 } });

/** All that is stored under a folder, as one text. */
export function all_stored(root) {
  const files = readdirSync(root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map((file) => readFileSync(join(file.parentPath, file.name), "utf8")).join("\n");
}

/** A server on loopback that keeps the bodies it is sent. */
export async function web_server(respond = (_request, response) => response.end()) {
  const bodies = [];
  const server = createServer(async (request, response) => {
    bodies.push(await text(request));
    respond(request, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  return { bodies, port, url: `http://localhost:${port}` };
}
