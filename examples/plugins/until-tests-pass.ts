// When the model means to end its turn, runs the tests, and sends it back to work if they fail. Limits still hold.
import { define_plugin } from "@downcity/plugin-api";
import { z } from "zod";

export default define_plugin({
  name: "until_tests_pass",
  grants: ["after_step", "shell", "env"],
  options: z.object({ cmd: z.string().default("npm test") }),
  async after_step({ final }, { options: { cmd }, shell, parent_session_id, show }) {
    if (!final || parent_session_id) return;
    if (!shell) return { stop: "The Workspace has no shell to run the tests in." };
    await show({ place: "status", markdown: `Running \`${cmd}\`` });
    const { exit_code, stdout, stderr } = await shell.exec({ cmd });
    await show({ place: "status", markdown: exit_code === 0 ? "Tests pass" : "Tests fail" });
    if (exit_code !== 0) return { continue: `\`${cmd}\` fails. Fix that.\n\n${`${stdout}${stderr}`.slice(-4000)}` };
  },
});
