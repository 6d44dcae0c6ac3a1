// Takes one framework through recorded sessions, in a process of its own, and prints the CPU time that it used.
import assert from "node:assert/strict";
import { json } from "node:stream/consumers";
import { install_clock } from "./clock.mjs";

const { subject, sessions } = await json(process.stdin);
const clock = install_clock();
const { open } = await import(`./subjects/${subject}.mjs`);

for (const { folder, url, turns, commands } of sessions) {
  clock.restart();
  const session = await open({
    folder,
    url,
    model_id: "claude-sonnet-4-6",
    window: 200_000,
    tool_ended: clock.tool_ended,
    /** A recorded command is never run. This gives one that prints what it printed, or undefined for any other. */
    stand_in(command) {
      if (commands.length === 0 || !command.includes(commands[0].input.command)) return undefined;
      const { output, exit_code } = commands.shift();
      return `printf %s '${output.replaceAll("\0", "").replaceAll("'", "'\\''")}'; exit ${exit_code}`;
    },
  });
  for (const { user, seconds } of turns) {
    await clock.wait_until(seconds);
    await session.turn(user);
  }
  await session.close?.();
  assert.equal(commands.length, 0, "Some of the recorded commands were not called.");
}
// From the start of the process, as one framework loads at its first use what another loads on import.
const { user, system } = process.cpuUsage();
console.log(JSON.stringify({ cpu_ms: (user + system) / 1000 }));
process.exit();
