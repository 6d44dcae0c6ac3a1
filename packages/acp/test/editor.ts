import { client, ndJsonStream, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";

export const select = (optionId) => ({ outcome: { outcome: "selected", optionId } });

/** The official client on a pair of byte streams, with a record of all that it is told and asked. */
export async function connect_editor(output, input, { capabilities = {}, on_permission, on_form } = {}) {
  const updates = [];
  const questions = [];
  const app = client({ name: "editor" }).onNotification("session/update", ({ params }) => {
    updates.push(params.update);
  });
  if (on_permission) {
    app.onRequest("session/request_permission", ({ params, signal }) => {
      questions.push({ ...params, signal });
      return on_permission(params, questions.length - 1);
    });
  }
  const forms = [];
  if (on_form) {
    app.onRequest("elicitation/create", ({ params, signal }) => on_form(params, forms.push({ ...params, signal }) - 1));
  }
  const connection = app.connect(ndJsonStream(output, input));
  const request = (method, params, options) => connection.agent.request(method, params, options);
  const info = await request("initialize", { protocolVersion: PROTOCOL_VERSION, clientCapabilities: capabilities });
  const of = (kind) => updates.filter((update) => update.sessionUpdate === kind);
  return {
    connection,
    info,
    updates,
    questions,
    forms,
    request,
    of,
    text: (kind = "agent_message_chunk") =>
      of(kind)
        .map(({ content }) => content.text)
        .join(""),
    /** Each tool call as the editor shows it now. */
    calls: () =>
      of("tool_call").map((call) =>
        Object.assign({}, ...updates.filter((update) => update.toolCallId === call.toolCallId)),
      ),
    open: async (cwd, more) => (await request("session/new", { cwd, mcpServers: [], ...more })).sessionId,
    load: (cwd, sessionId) => request("session/load", { cwd, sessionId, mcpServers: [] }),
    async prompt(sessionId, query, options) {
      const prompt = typeof query === "string" ? [{ type: "text", text: query }] : query;
      return (await request("session/prompt", { sessionId, prompt }, options)).stopReason;
    },
    cancel: (sessionId) => connection.agent.notify("session/cancel", { sessionId }),
  };
}

export const shown = (call) => (call.content ?? []).map((each) => each.content?.text).join("\n");
