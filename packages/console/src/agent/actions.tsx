// What the menu of an Agent's conversation does.
import type { SessionView } from "@downcity/agent/client";
import { Archive, FoldVertical, GitFork, Pencil, Trash2, Wrench } from "lucide-react";
import { useCallback, useRef, useState } from "react";
import { go, link, link_to, type Place } from "../state/address.ts";
import { useServer } from "../state/directory.ts";
import { report } from "../state/errors.ts";
import { confirm_archive, confirm_delete, Dialog, Field, show_dialog } from "../ui/dialog.tsx";
import type { MenuItem } from "../ui/menu.tsx";
import type { useSession } from "./use-session.ts";

/** The server cuts a longer title. */
const TITLE_LENGTH = 80;

/** Changes when a compaction is made, when a message says that it failed, and when the turn ends. */
const outcome_of = (view?: SessionView) => `${view?.turn_id} ${view?.compacted_at} ${view?.shown.length}`;

interface ActionsOptions {
  /** With its Workspace. */
  place: Place;
  talk: ReturnType<typeof useSession>;
  is_busy: boolean;
  /** The session has been archived or deleted. */
  on_gone(): void;
}

export function useActions({ place, talk, is_busy, on_gone }: ActionsOptions) {
  const { directory } = useServer();
  const { owner, workspace } = place;
  const { session, sessions, view } = talk;
  const is_chat = place.section === "chat";

  const is_forking = useRef(false);
  const fork = useCallback(
    async (message_id?: string) => {
      if (!session || is_forking.current) return;
      is_forking.current = true;
      try {
        const copy = await session.fork({ message_id });
        await directory.refresh();
        go(link_to({ section: "work", kind: "agent", owner, workspace, session: copy.id }));
      } catch (error) {
        report(error);
      }
      is_forking.current = false;
    },
    [session, directory, owner, workspace],
  );

  const [compaction, set_compaction] = useState<{ outcome: string; note: string }>();
  async function compact() {
    const outcome = outcome_of(view);
    const is_queued = view?.status === "running";
    set_compaction({
      outcome,
      note: is_queued ? "The history is summarised after this step." : "Summarising the history…",
    });
    try {
      await session?.compact();
      if (!is_queued) set_compaction(undefined);
    } catch (error) {
      set_compaction(undefined);
      throw error;
    }
  }

  async function put_away(change: "archive" | "remove") {
    await sessions[change](place.session, { workspace });
    await directory.refresh();
    on_gone();
  }

  function archive() {
    if (!is_busy) return put_away("archive");
    confirm_archive(
      "This session is at work, or waits for you. Archiving stops it, and keeps its history.",
      async () => {
        await session?.stop();
        await put_away("archive");
      },
    );
  }

  function rename() {
    const run = async (form: FormData) => {
      await session?.set({ title: String(form.get("title")) });
      await directory.refresh();
    };
    show_dialog(
      <Dialog title="Rename session" submit={{ label: "Rename", run }}>
        <Field label="Title">
          {(control) => (
            <input
              {...control}
              name="title"
              dir="auto"
              defaultValue={view?.title}
              maxLength={TITLE_LENGTH}
              required
              pattern=".*\S.*"
              autoComplete="off"
              onFocus={({ target }) => target.select()}
              data-first
            />
          )}
        </Field>
      </Dialog>,
    );
  }

  const remove = () =>
    confirm_delete(
      is_chat ? "Clear this chat?" : "Delete this session?",
      `${is_busy ? "Its work is stopped, and its" : "Its"} history is deleted for good. The project's files stay as they are.`,
      () => put_away("remove"),
    );

  const in_work = session && !is_chat;
  const items: (MenuItem | false | undefined)[] = [
    in_work && { label: "Rename", icon: Pencil, run: rename },
    session && { label: is_chat ? "Fork into Work" : "Fork", icon: GitFork, run: () => fork() },
    session && { label: "Compact history", icon: FoldVertical, run: compact },
    { label: "Plugins and tools", icon: Wrench, run: () => go(link("tools", owner)) },
    in_work && { label: "Archive", icon: Archive, run: archive },
    session && { label: is_chat ? "Clear chat" : "Delete", icon: Trash2, danger: true, run: remove },
  ];
  return {
    fork,
    items: items.filter((item) => !!item),
    note: compaction?.outcome === outcome_of(view) ? compaction.note : undefined,
  };
}
