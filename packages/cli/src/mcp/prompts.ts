import type { Agent, AgentSession } from "@downcity/agent";
import type { UserPart } from "@downcity/plugin-api";
import { refuse_unknown } from "@downcity/workspace/checks";
import type { WorkspaceLike } from "@downcity/workspace/protocol";
import type { ContentBlock, GetPromptResult, Prompt } from "@modelcontextprotocol/server";
import type { CallControls } from "./call.ts";

/** Plugins' commands as MCP prompts. A command needs a session, so they share one, which lasts as long as the server. */
export class CommandPrompts implements AsyncDisposable {
  readonly #agent: Agent;
  readonly #workspace: WorkspaceLike;
  #session: Promise<AgentSession> | undefined;

  constructor(agent: Agent, workspace: WorkspaceLike) {
    this.#agent = agent;
    this.#workspace = workspace;
  }

  async list(): Promise<Prompt[]> {
    const commands = await this.#agent.list_commands({ workspace: this.#workspace });
    return commands.map(({ name, description, argument_hint = "The text after the command's name" }) => ({
      name,
      description,
      arguments: [{ name: "args", description: argument_hint, required: false }],
    }));
  }

  /** The command's prompt becomes the messages, for the client's model. Its text, for the user, is the description. */
  async run(name: string, input: Record<string, string>, { signal, on_show }: CallControls): Promise<GetPromptResult> {
    refuse_unknown(`The prompt "${name}"`, input, ["args"]);
    this.#session ??= this.#agent.sessions.create({ workspace: this.#workspace, title: "Commands of an MCP client" });
    const session = await this.#session;
    signal.throwIfAborted();
    // It fails only when the Agent is ending.
    const stop = () => void session.stop().catch(() => undefined);
    signal.addEventListener("abort", stop);
    const unsubscribe = session.subscribe((event) => void (event.type === "show" && on_show(event)));
    try {
      let parts: readonly UserPart[] = [];
      const { text } = await session.command(
        { name, args: input.args?.trim() },
        undefined,
        (content) => (parts = content),
      );
      if (text) on_show({ id: `/${name}`, place: "message", markdown: text, position: 0 });
      return { description: text, messages: parts.map((part) => ({ role: "user", content: to_block(part) })) };
    } finally {
      unsubscribe();
      signal.removeEventListener("abort", stop);
    }
  }

  /** The session holds no conversation, and would otherwise be the one that `--continue` takes up. */
  async [Symbol.asyncDispose](): Promise<void> {
    const session = await this.#session?.catch(() => undefined);
    if (session) await this.#agent.sessions.remove(session.id, { workspace: this.#workspace });
  }
}

function to_block(part: UserPart): ContentBlock {
  if (part.type === "text") return { type: "text", text: part.text };
  const { data, media_type: mimeType } = part;
  if (part.type === "image") return { type: "image", data, mimeType };
  return {
    type: "resource",
    resource: { uri: `attachment:${encodeURIComponent(part.name ?? "file")}`, blob: data, mimeType },
  };
}
