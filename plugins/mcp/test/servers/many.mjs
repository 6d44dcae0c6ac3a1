// One of three made-up services, named by the first argument. Together they have 135 tools of the usual size.
import { Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const service = process.argv[2];
const NOUNS = {
  forge: "repository issue pull_request review branch commit release workflow label",
  tracker: "ticket project milestone sprint comment attachment team roadmap document",
  monitor: "alert incident dashboard metric trace log_stream check schedule deployment",
}[service].split(" ");

const text = (description) => ({ type: "string", description });

function tools_for(noun) {
  const words = noun.replace("_", " ");
  const owner = text(`The account or organisation that owns the ${words}, as it appears in the address of its page.`);
  const id = text(`The number or key of the ${words}, as a list or a search gives it.`);
  const include = { type: "array", items: text("A field's name."), description: "Extra fields to put in the result." };
  const fields = {
    title: text(`A short title for the ${words}.`),
    body: text("The full text, in Markdown."),
    assignee: text("The login of the person who is responsible for it."),
  };
  const paging = {
    state: { enum: ["open", "closed", "all"], description: "Only those in this state. The default is open." },
    per_page: { type: "integer", minimum: 1, maximum: 100, description: "How many to return. The default is 30." },
    cursor: text("Where to go on, from the previous page."),
  };
  const tool = (name, does, properties, required = []) => ({
    name,
    description: `${does} It acts as the signed-in user of ${service}, and fails if that user lacks access to the owner.`,
    inputSchema: { type: "object", properties: { owner, ...properties, include }, required: ["owner", ...required] },
  });
  return [
    tool(`get_${noun}`, `Gets one ${words}, with its state, its history and its links.`, { id }, ["id"]),
    tool(`list_${noun}s`, `Lists each ${words} of an owner, newest first, a page at a time.`, paging),
    tool(`create_${noun}`, `Creates a new ${words} and returns its id.`, fields, ["title"]),
    tool(`update_${noun}`, `Changes a ${words}. Fields that are left out stay as they are.`, { id, ...fields }, ["id"]),
    tool(`delete_${noun}`, `Deletes a ${words} for good.`, { id }, ["id"]),
  ];
}

serveStdio(
  () => {
    const server = new Server({ name: service, version: "1" }, { capabilities: { tools: {} } });
    server.setRequestHandler("tools/list", () => ({ tools: NOUNS.flatMap(tools_for) }));
    server.setRequestHandler("tools/call", ({ params }) => ({
      content: [{ type: "text", text: `${params.name} is done: ${JSON.stringify(params.arguments)}` }],
    }));
    return server;
  },
  { legacy: "serve" },
);
