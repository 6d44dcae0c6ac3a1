// The child process. It runs isolates and relays their packets; every decision is the host's.
import { rmSync } from "node:fs";
import type { FromChild, Program, ToChild } from "../wire/child.ts";
import { type Code, Isolate } from "./isolate.ts";

const MIB = 1024 * 1024;
/** The memory allowed for this process itself and the packets that it relays, beyond that of its isolates. */
const OWN_MB = 512;

const programs = new Map<Program, Code>();
const isolates = new Map<number, Isolate>();

function send(message: FromChild): Promise<void> {
  return new Promise((resolve) => process.send?.(message, () => resolve()));
}

/** `process.exit` would wait for an isolate that is still computing. */
function die(): void {
  process.kill(process.pid, "SIGKILL");
}

function on_host_gone(): void {
  const temp_folder = process.argv[2];
  try {
    if (temp_folder) rmSync(temp_folder, { recursive: true, force: true });
  } finally {
    die();
  }
}

async function out_of_memory(): Promise<void> {
  await send({ type: "out_of_memory" });
  die();
}

process.on("message", (message: ToChild) => {
  const { id } = message;
  if (message.type === "packet") return isolates.get(id)?.deliver(message.packet);
  if (message.type === "dispose") return isolates.get(id)?.end("fault", "It was stopped.");
  if (message.code) programs.set(message.program, { source: message.code });
  const isolate = new Isolate(programs.get(message.program) as Code, message.limits, {
    send: (packet) => send({ type: "packet", id, packet }),
    ended(reason, text) {
      isolates.delete(id);
      return send({ type: "ended", id, reason, message: text });
    },
    lost: out_of_memory,
  });
  isolates.set(id, isolate);
});

// The channel closes however the host ends, and this thread never runs a guest's code, so it always notices.
process.on("disconnect", on_host_gone);
if (!process.connected) on_host_gone();

// V8 does not count all that an isolate can allocate (resizable buffers, Intl objects), so the total is watched too.
let peak_mb = 0;
setInterval(() => {
  const live = [...isolates.values()];
  // Memory that was freed is not always given back, so the allowance does not shrink.
  peak_mb = Math.max(
    peak_mb,
    live.reduce((sum, isolate) => sum + isolate.limits.memory_mb, 0),
  );
  if (process.memoryUsage.rss() > (OWN_MB + 2 * peak_mb) * MIB) void out_of_memory();
}, 100);
