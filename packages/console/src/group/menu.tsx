import type { GroupInfo } from "@downcity/agent/client";
import { Archive, BriefcaseBusiness, Settings, Trash2 } from "lucide-react";
import { NewWork } from "../sidebar/new-work.tsx";
import { go, link, type Place } from "../state/address.ts";
import { useServer } from "../state/directory.ts";
import { confirm_archive, confirm_delete, show_dialog } from "../ui/dialog.tsx";
import { Menu, type MenuItem } from "../ui/menu.tsx";

interface Props {
  place: Place;
  group: GroupInfo;
  is_busy: boolean;
  edit(): void;
  /** The chat has been archived or deleted. */
  on_gone(): void;
}

export function GroupMenu({ place, group, is_busy, edit, on_gone }: Props) {
  const { host, directory } = useServer();
  const remote = host.group(group.id);

  async function leave_after(change: Promise<void>) {
    await change;
    on_gone();
    go(link(place.section));
    await directory.refresh();
  }
  const put_away = (how: "archive" | "remove") =>
    leave_after(remote.sessions[how](place.session, { workspace: place.workspace }));

  function archive() {
    const run = () => put_away("archive");
    if (!is_busy) return run();
    confirm_archive(
      "The Group is at work in this chat, or waits for you. Archiving stops it, and keeps the history.",
      run,
    );
  }
  const remove_chat = () =>
    confirm_delete(
      "Delete this group chat?",
      "Its history is deleted for good. The project's files stay as they are.",
      () => put_away("remove"),
    );
  const remove_group = () =>
    confirm_delete(
      `Delete ${group.name}?`,
      "The Group and its chats are deleted for good. Its Agents stay, and so do the files that they wrote.",
      () => leave_after(remote.remove()),
    );

  const items: MenuItem[] = [
    { label: "Group settings", icon: Settings, run: edit },
    {
      label: "New group chat in Work",
      icon: BriefcaseBusiness,
      run: () => show_dialog(<NewWork kind="group" owner={group.id} />),
    },
  ];
  if (place.section === "work") {
    items.push(
      { label: "Archive", icon: Archive, run: archive },
      { label: "Delete", icon: Trash2, danger: true, run: remove_chat },
    );
  } else if (!group.read_only) items.push({ label: "Delete Group", icon: Trash2, danger: true, run: remove_group });
  return <Menu label="Chat menu" items={items} />;
}
