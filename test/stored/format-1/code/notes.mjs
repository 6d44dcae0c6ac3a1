import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { define_plugin } from "@downcity/plugin-api";

/** Leaves a line in the Workspace's ran.txt. */
const record = ({ workspace_path }, line) => appendFileSync(join(workspace_path, "ran.txt"), `${line}\n`);
const action = (execute, more) => ({ description: "A step.", input: { type: "object" }, execute, ...more });

export default define_plugin({
  name: "notes",
  before_tool: ({ name, input }) => (name === "write" && input.file_path === "draft.txt" ? "ask" : "allow"),
  actions: {
    keep: action(async (_, { storage, data_path, workspace_path }) => {
      await storage.set("Café 1", { of: basename(workspace_path) });
      writeFileSync(join(data_path, "data.txt"), `data of ${basename(workspace_path)}`);
      return "kept";
    }),
    show: action(async (_, { storage, data_path, schedule }) => ({
      keys: await storage.keys(),
      value: await storage.get("Café 1"),
      data: readFileSync(join(data_path, "data.txt"), "utf8"),
      jobs: (await schedule.list()).map(({ id }) => id).sort(),
    })),
    schedule: action(async ({ at }, { schedule }) => {
      await schedule.set({
        id: "yearly",
        action: "tick",
        input: { job: "yearly" },
        cron: "0 9 1 7 *",
        time_zone: "UTC",
      });
      await schedule.set({ id: "once", action: "tick", input: { job: "once" }, at });
    }),
    tick: action(({ job }, context) => record(context, job)),
    ship: action((_, context) => record(context, "ship") ?? "shipped", { approval: true }),
    hang: action((_, context) => record(context, "hang") ?? new Promise(() => {})),
  },
});
