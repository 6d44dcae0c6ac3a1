import { Readable, Writable } from "node:stream";
import { serve_acp } from "@downcity/agent/rpc";
import { open_for_protocol, type ProtocolFlags, VERSION } from "../host/protocol.ts";
import { claim_stdout } from "../terminal/protocol.ts";
import { on_interrupt } from "../terminal/signals.ts";

export default async function acp(_args: string[], flags: ProtocolFlags): Promise<void> {
  await using output = claim_stdout();
  await using host = await open_for_protocol(flags);
  const { agent, workspace } = host.agent();
  await using server = serve_acp({
    agent,
    workspaces: [workspace],
    input: Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>,
    output: Writable.toWeb(output),
    version: VERSION,
    max_message_bytes: flags.maxMessageBytes,
    mcp_plugin: async (imported) => (await import("@downcity/plugin-mcp")).default({ imported }),
  });
  const reader_gone = new Promise((resolve) => output.once("error", resolve));
  await Promise.race([server.closed, reader_gone, new Promise(on_interrupt)]);
}
