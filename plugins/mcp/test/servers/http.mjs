import { createServer } from "node:http";
import { NodeStreamableHTTPServerTransport, toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { make_server } from "./make.mjs";

const sessions = new Map();

/** The 2025 protocol, with sessions and without a stream for notifications. */
async function with_sessions(request, response) {
  if (request.method === "GET") return response.writeHead(405).end();
  const id = request.headers["mcp-session-id"];
  if (id) return sessions.get(id)?.handleRequest(request, response) ?? response.writeHead(404).end();
  const transport = new NodeStreamableHTTPServerTransport({
    sessionIdGenerator: () => crypto.randomUUID(),
    onsessioninitialized: (id) => sessions.set(id, transport),
  });
  await make_server().connect(transport);
  await transport.handleRequest(request, response);
}

const handle =
  process.env.ERA === "2025" ? with_sessions : toNodeHandler(createMcpHandler(make_server, { legacy: "reject" }));
const server = createServer((request, response) => {
  if (request.headers.authorization !== "Bearer sesame") return response.writeHead(401).end("Who is there?");
  handle(request, response);
});
server.listen(Number(process.env.PORT), "127.0.0.1", () => console.log(server.address().port));
