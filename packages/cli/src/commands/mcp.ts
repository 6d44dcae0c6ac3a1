import { Readable } from "node:stream";
import { guard_json_rpc, with_short_error } from "@downcity/agent/rpc";
import { DowncityError } from "@downcity/workspace/protocol";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { open_for_protocol, type ProtocolFlags } from "../host/protocol.ts";
import { ASK_CLIENT } from "../mcp/call.ts";
import { CommandPrompts } from "../mcp/prompts.ts";
import { create_server, type McpLimits } from "../mcp/server.ts";
import { note } from "../terminal/output.ts";
import { claim_stdout } from "../terminal/protocol.ts";
import { on_interrupt } from "../terminal/signals.ts";
import { one_line } from "../terminal/text.ts";

export default async function mcp(_args: string[], flags: ProtocolFlags & McpLimits): Promise<void> {
  await using output = claim_stdout();
  await using host = await open_for_protocol(flags, ASK_CLIENT);
  const { agent, workspace } = host.agent();
  await agent.enter(workspace);
  await using commands = new CommandPrompts(agent, workspace);

  // The guard also drops a BOM, for which the SDK would skip the first message. .NET programs can send one.
  const guard = guard_json_rpc(
    { max_bytes: flags.maxMessageBytes },
    ({ id, ...rest }): Promise<void> => send({ ...rest, id: id ?? undefined }),
  );
  const input = Readable.fromWeb(Readable.toWeb(process.stdin).pipeThrough(guard));
  const transport = new StdioServerTransport(input, output, { maxBufferSize: flags.maxMessageBytes });
  const send = transport.send.bind(transport);
  transport.send = (message) => send(with_short_error(message));
  let failure: Error | undefined;
  const server = serveStdio(() => create_server(agent, workspace, commands, flags), {
    transport,
    onerror(error) {
      if (/exceeded maximum size/.test(error.message)) failure = error;
      else note(`MCP: ${one_line(error.message, 300)}`);
    },
  });
  const { onclose } = transport;
  const closed = new Promise<void>((resolve) => {
    transport.onclose = () => resolve(onclose?.());
  });
  await Promise.race([closed, new Promise(on_interrupt)]);
  await server.close();
  if (!failure) return;
  const message = `The client sent a message of over ${flags.maxMessageBytes} bytes, which ended the connection.`;
  throw new DowncityError("MESSAGE_TOO_LARGE", `${message} Send less, or raise the limit.`, { cause: failure });
}
