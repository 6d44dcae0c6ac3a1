import { appendFile } from "node:fs/promises";
import { join } from "node:path";
import { define_plugin } from "@downcity/plugin-api";
import { z } from "zod";

export default define_plugin({
  name: "release",
  description: "Ships the project.",
  before_tool: ({ input }, { files }) =>
    input.version === "nightly"
      ? { decision: "allow", always: { allows: "nightly releases", remember: () => files.write("remembered", "") } }
      : undefined,
  actions: {
    ship: {
      description: "Ship a version.",
      approval: true,
      input: z.object({ version: z.string() }),
      execute: ({ version }, { workspace_path }) => appendFile(join(workspace_path, `shipped-${version}`), "once"),
    },
  },
});
