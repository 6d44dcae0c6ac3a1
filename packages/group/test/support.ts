import { Agent, Group } from "@downcity/agent";
import { scripted_model } from "@downcity/agent/testing";
import { LocalStorage, Workspace } from "@downcity/workspace";
import { expect, onTestFinished } from "vitest";
import { temp_folder } from "../../../test/support/index.ts";
import { user_texts } from "../../host/test/support/index.ts";

/** An Agent that answers `<id> <n>` to its nth request, unless it is given replies. */
export function member(id, replies = (_request, index) => `${id} ${index + 1}`, options = {}) {
  const agent = new Agent({
    id,
    description: `The ${id}.`,
    model: scripted_model(replies),
    max_retries: 0,
    ...options,
  });
  onTestFinished(() => agent.dispose());
  return agent;
}

export function new_workspace(options = {}) {
  return new Workspace({ id: "w", path: temp_folder(), storage: new_storage(), ...options });
}

export const new_storage = (root = temp_folder()) => new LocalStorage({ root });

/** A strategy that records its inputs. `choose` returns the ids. */
function strategy(choose) {
  const inputs = [];
  return { inputs, decide_dispatch: async (input) => ({ member_ids: await choose(input, inputs.push(input) - 1) }) };
}

export const everybody_once = ({ trigger, members }) => (trigger === "user" ? members.map(({ id }) => id) : []);

export function new_group({ choose = everybody_once, ...options }) {
  const dispatch_strategy = options.model ? undefined : strategy(choose);
  const group = new Group({ id: "team", dispatch_strategy, ...options });
  onTestFinished(() => group.dispose());
  return { group, inputs: dispatch_strategy?.inputs };
}

/** A Group with one project chat, whose events are recorded. */
export async function new_chat({ workspace = new_workspace(), members = [member("a"), member("b")], ...options } = {}) {
  const { group, inputs } = new_group({ members, ...options });
  const chat = await group.sessions.create({ workspace });
  const events = [];
  chat.subscribe((event) => events.push(event));
  return { group, inputs, chat, events, workspace, members };
}

export async function say(chat, query) {
  await chat.prompt({ query });
  await chat.idle();
}

export const texts = (messages) => messages.map(({ text }) => text);
/** Each message's text, or the system's reason. */
export const story = async (chat) => (await chat.messages()).map(({ text, reason }) => reason ?? text);
export const statuses = async (chat) => (await chat.dispatches()).map(({ status }) => status);
export const soon = (read) => expect.poll(read, { timeout: 30_000, interval: 5 });
export const briefings = (agent) => user_texts(agent.model.requests.at(-1)).filter(Boolean);

/** The lines of JSON under a heading of a briefing or a decision's state, split wherever a model might see a break. */
export function under(heading, text) {
  const lines = text.split(/\r\n|[\n\r\u0085\u2028\u2029]/);
  const starts = lines.flatMap((line, index) => (line.startsWith(`## ${heading}`) ? index + 1 : []));
  expect(starts, heading).toHaveLength(1);
  const block = lines.slice(starts[0], [...lines, ""].indexOf("", starts[0]));
  return block.filter((line) => line !== "(none)").map((line) => JSON.parse(line));
}

/** A decision model that records its requests. `answer` gives `[value, probability]` for a member. */
export function decision_model(answer) {
  const requests = [];
  const decision = (request) => {
    requests.push(request);
    const [trigger] = under("Trigger", request.state.text);
    const answers = request.questions.map(({ id }) => {
      const [value, probability] = answer(id, trigger);
      return { question_id: id, value, probability };
    });
    return { answers };
  };
  return { requests, decision };
}
