import { readFileSync } from "node:fs";
import { join } from "node:path";
import { missing_programs } from "../../../../test/support/index.ts";
import { project } from "../support/index.ts";
import { terminal } from "../support/terminal.ts";

/**
 * A model that gives the steps listed under the last prompt's text, and else "Heard." A step's text may hold `<gate>`,
 * where the stream waits for the file `open`. The prompts that it is sent go to `requests.jsonl`.
 */
const model = (script) => `
import { appendFileSync, existsSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { scripted_model } from "@downcity/agent/testing";
const script = ${JSON.stringify(script)};
const scripted = scripted_model(({ prompt }) => {
  appendFileSync("requests.jsonl", JSON.stringify(prompt) + "\\n");
  const at = prompt.findLastIndex(({ role }) => role === "user");
  const step = script[prompt[at].content.at(-1).text]?.[prompt.slice(at).filter(({ role }) => role === "assistant").length];
  return step?.text ? { ...step, text: step.text.split(/(<gate>)|(?<= )/).filter(Boolean) } : (step ?? "Heard.");
});
async function transform(part, controller) {
  if (part.delta !== "<gate>") return controller.enqueue(part);
  while (!existsSync("open")) await setTimeout(20);
}
const doStream = async (request) => ({ stream: (await scripted.doStream(request)).stream.pipeThrough(new TransformStream({ transform })) });
export default { ...scripted, doStream };`;

export const call = (name, input = {}) => ({ name, input });

/** A chat that is ready, in a project with a scripted model. */
export async function open_chat(context, { script = {}, files = {}, agent = {}, sandbox, env } = {}) {
  const missing = sandbox && missing_programs("bwrap");
  if (missing) context.skip(missing);
  const config = { sandbox, agents: { main: { model: "./model.mjs", ...agent } } };
  const shop = project({ "downcity.config.json": JSON.stringify(config), "model.mjs": model(script), ...files });
  Object.assign(shop.env, env);
  const start = async (...args) => {
    const chat = terminal(context, shop, ...args);
    await chat.shows("/help lists");
    /** Enters a line, and waits for the end of one more turn. */
    const turn = async (enter) => {
      const before = chat.count("Done.");
      if (typeof enter === "string") chat.type(enter);
      else chat.press("Enter");
      await chat.shows(new RegExp(`(Done\\..*?){${before + 1}}`, "s"));
    };
    return { ...chat, turn };
  };
  const requests = () => readFileSync(join(shop.path, "requests.jsonl"), "utf8").trim().split("\n").map(JSON.parse);
  /** The parts of the last prompt, each as its text or its media type. */
  const sent = () =>
    requests()
      .at(-1)
      .findLast(({ role }) => role === "user")
      .content.map((part) => part.text ?? part.mediaType);
  return { chat: await start(), shop, start, requests, sent };
}
