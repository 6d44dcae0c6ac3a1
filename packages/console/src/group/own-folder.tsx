import type { GroupInfo, GroupMessage } from "@downcity/agent/client";
import { go, link_to } from "../state/address.ts";
import { useServer } from "../state/directory.ts";
import { useAction } from "../state/errors.ts";
import { project_name } from "../ui/format.ts";
import { Button, Notice } from "../ui/parts.tsx";

/** Says that a Group's own chat is not in the project, and leads to a chat that is. */
export function OwnFolder({ group, messages }: { group: GroupInfo; messages: readonly GroupMessage[] }) {
  const { host, directory } = useServer();
  const { busy, error, run } = useAction();
  const workspace = group.workspaces[0]?.id;
  const project = project_name(group.workspaces, workspace);
  const asked = messages.findLast(({ sender_type, agent_id }) => sender_type === "user" && !agent_id);

  async function start(first?: GroupMessage): Promise<void> {
    const chat = await host.group(group.id).sessions.create({ workspace });
    if (first) {
      const text = first.text ? [{ type: "text", text: first.text } as const] : [];
      await chat.prompt({ query: [...text, ...(first.attachments ?? [])] });
    }
    await directory.refresh();
    go(link_to({ section: "work", kind: "group", owner: group.id, workspace, session: chat.id }));
  }

  return (
    <>
      <div className="own-folder">
        <p>This chat works in a folder of its own, not in {project}.</p>
        {asked && (
          <Button
            aria-busy={busy}
            title="Sends your last message to a new chat there"
            onClick={() => run(() => start(asked))}
          >
            Ask again in {project}
          </Button>
        )}
        <Button look={asked && "quiet"} aria-busy={busy} onClick={() => run(start)}>
          New chat in {project}
        </Button>
      </div>
      <Notice error={error} />
    </>
  );
}
