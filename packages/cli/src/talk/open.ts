import type { Host } from "@downcity/agent/config";
import type { Conversation, ConversationOutput, TalkFlags } from "./conversation.ts";

export async function open_conversation(
  host: Host,
  flags: TalkFlags,
  output: ConversationOutput,
): Promise<Conversation> {
  if (flags.group !== undefined) return (await import("./group.ts")).talk_to_group(host, flags.group, flags, output);
  return (await import("./agent.ts")).talk_to_agent(host, flags, output);
}
