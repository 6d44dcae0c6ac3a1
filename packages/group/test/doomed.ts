// Runs one exchange of a stored group chat, and kills itself in the phase that it is given.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { Agent, Group } from "@downcity/agent";
import { scripted_model } from "@downcity/agent/testing";
import { LocalStorage, Workspace } from "@downcity/workspace";

const [root, path, phase, again] = process.argv.slice(2);
const die_at = (name) => name === phase && process.kill(process.pid, "SIGKILL");

const local = new LocalStorage({ root });
const storage = {
  scope(key) {
    const scope = local.scope(key);
    if (key.length !== 2) return scope;
    const lease = scope.lease.bind(scope);
    scope.lease = async (log) => {
      const writer = await lease(log);
      const append = writer.append.bind(writer);
      writer.append = (records) => {
        const { type } = JSON.parse(records[0]);
        if (type === "round") die_at("answered");
        append(records);
        die_at(type);
      };
      return writer;
    };
    return scope;
  },
};

const a_has_answered = Promise.withResolvers();
async function reply_of_b() {
  if (!again) await a_has_answered.promise;
  die_at("model");
  if (phase === "more input") await chat.prompt({ query: "more" });
  die_at("more input");
  return phase === "tool" ? { calls: [{ name: "work" }] } : "old b";
}
const work = {
  description: "Has an effect.",
  input: { type: "object" },
  execute() {
    appendFileSync(join(path, "runs"), "once");
    die_at("tool");
  },
};

const group = new Group({
  id: "team",
  storage,
  members: [
    new Agent({ id: "a", model: scripted_model(["old a"]) }),
    new Agent({ id: "b", model: scripted_model([reply_of_b]), tools: { work } }),
  ],
  dispatch_strategy: {
    decide_dispatch({ trigger }) {
      die_at(trigger === "user" ? "deciding" : "relay");
      return { member_ids: again && trigger === "auto" ? [] : ["a", "b"] };
    },
  },
});
const workspace = new Workspace({ id: "w", path, storage: local });
const chat = await (again
  ? group.sessions.get("chat", { workspace })
  : group.sessions.create({ id: "chat", workspace }));
chat.subscribe(({ agent_id, event }) => agent_id === "a" && event.type === "turn_finish" && a_has_answered.resolve());
await (again ? chat.idle() : chat.prompt({ query: "go" }));
