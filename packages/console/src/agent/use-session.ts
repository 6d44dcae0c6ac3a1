import { type AgentInfo, is_downcity_error, type PromptOptions, type RemoteSession } from "@downcity/agent/client";
import { useCallback, useEffect, useMemo } from "react";
import type { Place } from "../state/address.ts";
import { entry_at, useServer } from "../state/directory.ts";
import { useLoaded, useView } from "../state/loading.ts";
import { read_mentions } from "./mentions.ts";

/** One session of an Agent. The one under Chat is created by its first message, and until then `is_new` is true. */
export function useSession(place: Place, agent: AgentInfo) {
  const server = useServer();
  const { host } = server;
  const { section, owner, workspace, session: id } = place;
  const listed_since = section === "chat" ? entry_at(server, place)?.created_at : undefined;
  const sessions = useMemo(() => host.agent(owner).sessions, [host, owner]);

  const opened = useLoaded(
    useCallback(async () => {
      try {
        return await sessions.get(id, { workspace });
      } catch (error) {
        if (section === "chat" && is_downcity_error(error, "SESSION_NOT_FOUND")) return null;
        throw error;
      }
    }, [sessions, id, workspace, section]),
  );
  // Another tab may have sent the first message.
  const { reload } = opened;
  const is_new = opened.value === null;
  useEffect(() => (is_new && listed_since ? reload() : undefined), [is_new, listed_since, reload]);

  const session = opened.value ?? undefined;
  const watch = useMemo(() => session?.watch(), [session]);
  const watched = useView(watch);
  // Another tab may have cleared the chat.
  const is_cleared = section === "chat" && watched?.error?.code === "SESSION_NOT_FOUND";
  useEffect(() => (is_cleared ? reload() : undefined), [is_cleared, reload]);
  const view = is_cleared ? undefined : watched;

  /** The session, made if need be. */
  async function ready(): Promise<RemoteSession> {
    let current = session;
    if (!current) {
      current = await sessions.create({ id, workspace }).catch((error) => {
        if (is_downcity_error(error, "SESSION_EXISTS")) return sessions.get(id, { workspace });
        throw error;
      });
      opened.set(current);
    }
    return current;
  }

  return {
    sessions,
    session,
    watch,
    view,
    is_new,
    error: opened.error,
    reload,
    model: view?.model ?? agent.model,
    ready,
    prompt: async (options: PromptOptions) => (await ready()).prompt(options),
    choose_model: async (model: string) => (await ready()).set({ model }),
    list_tools: useCallback(() => host.agent(owner).list_tools({ workspace }), [host, owner, workspace]),
    find_files: useCallback(
      (search: string) => host.agent(owner).find_files({ workspace, search }),
      [host, owner, workspace],
    ),
    read_mentions: (text: string) => read_mentions(host.agent(owner), workspace, text),
    list_commands: useCallback(() => host.agent(owner).list_commands({ workspace }), [host, owner, workspace]),
  };
}
