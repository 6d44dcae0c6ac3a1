import { appendFileSync } from "node:fs";
import { Server } from "@modelcontextprotocol/server";

const text = (text) => ({ content: [{ type: "text", text }] });
const PAGE = 2;

const TOOLS = {
  pid: () => text(`${process.pid}`),
  reply: ({ result }) => result,
  big: ({ bytes }) => text("x".repeat(bytes)),
  peek: () => text("peeked"),
  async die({ log }, context) {
    if (log) appendFileSync(log, "ran\n");
    await progress(context);
    console.error("out of cheese");
    setTimeout(() => process.exit(3), 50);
    await new Promise(() => {});
  },
  async wait({ log }, context) {
    context.mcpReq.signal.addEventListener("abort", () => appendFileSync(log, "cancelled"));
    await progress(context);
    await new Promise(() => {});
  },
  async grow({ name }, _context, server) {
    names.push(name);
    await server.sendToolListChanged();
    return text("grown");
  },
};

const names = process.env.TOOLS ? JSON.parse(process.env.TOOLS) : Object.keys(TOOLS);

function progress({ mcpReq }) {
  const params = { progressToken: mcpReq._meta.progressToken, progress: 1, total: 2, message: "working" };
  return mcpReq.notify({ method: "notifications/progress", params });
}

/** Lists its tools two to a page. One that it does not know answers with its own name. */
export function make_server() {
  const server = new Server({ name: "sample", version: "1" }, { capabilities: { tools: { listChanged: true } } });
  server.setRequestHandler("tools/list", ({ params }) => {
    const from = Number(params?.cursor ?? 0);
    const tools = names.slice(from, from + PAGE).map((name) => ({
      name,
      inputSchema: { type: "object" },
      annotations: { readOnlyHint: name === "peek" },
    }));
    return { tools, nextCursor: from + PAGE < names.length ? `${from + PAGE}` : undefined };
  });
  server.setRequestHandler("tools/call", ({ params }, context) =>
    TOOLS[params.name] ? TOOLS[params.name](params.arguments, context, server) : text(params.name),
  );
  return server;
}
