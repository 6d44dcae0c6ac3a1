// An MCP server that imports no package, so that it runs in any folder and any sandbox.
const TOOLS = {
  about: () => ({
    content: [],
    structuredContent: { cwd: process.cwd(), args: process.argv.slice(2), env: process.env },
  }),
  die: () => process.exit(3),
  offline: () => ({ isError: true, content: [{ type: "text", text: "getaddrinfo EAI_AGAIN api.example.com" }] }),
};
const METHODS = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "plain", version: "1" },
  }),
  "tools/list": () => ({ tools: Object.keys(TOOLS).map((name) => ({ name, inputSchema: { type: "object" } })) }),
  "tools/call": ({ name }) => TOOLS[name](),
};

require("node:readline")
  .createInterface({ input: process.stdin })
  .on("line", (line) => {
    const { id, method, params } = JSON.parse(line);
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: METHODS[method](params) }));
  });
