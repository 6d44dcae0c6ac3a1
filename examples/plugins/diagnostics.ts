// Checks each file that a tool has changed, and gives the model the errors with the tool's result.
import { define_plugin } from "@downcity/plugin-api";
import { z } from "zod";

export default define_plugin({
  name: "diagnostics",
  grants: ["tool_hooks", "shell", "env"],
  options: z.object({
    /** A command for each file ending. The file's path is in $FILE. */
    checks: z.record(z.string(), z.string()).default({ ".js": 'node --check "$FILE"', ".sh": 'bash -n "$FILE"' }),
  }),
  async after_tool({ read_only, paths, output }, { options, shell, env }) {
    if (read_only || !shell) return;
    const diagnostics: string[] = [];
    for (const path of paths) {
      const cmd = Object.entries(options.checks).find(([ending]) => path.endsWith(ending))?.[1];
      const result = cmd && (await shell.exec({ cmd, env: { ...env, FILE: `./${path}` } }));
      if (result && result.exit_code !== 0) diagnostics.push(`${result.stdout}${result.stderr}`.slice(0, 4000));
    }
    if (diagnostics.length > 0) return { result: output, diagnostics };
  },
});
