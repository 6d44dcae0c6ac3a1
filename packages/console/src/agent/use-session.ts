import { type AgentInfo, is_downcity_error, type PromptOptions, type RemoteSession } from "@downcity/agent/client";
import { useCallback, useEffect, useMemo } from "react";
import { link_to, type Place } from "../state/address.ts";
import { entry_at, useServer } from "../state/directory.ts";
import { useLoaded, useView } from "../state/loading.ts";
import { kept, put, useStore } from "../state/store.ts";

/** The server forgets a session's model when the session closes, so the choice is kept here and sent again. */
const chosen_models = kept<Record<string, string>>("localStorage", "models", {});

/** One session of an Agent. The one under Chat is created by its first message, and until then `is_new` is true. */
export function useSession(place: Place, agent: AgentInfo) {
  const server = useServer();
  const { host, info } = server;
  const { section, owner, workspace, session: id } = place;
  const is_listed = section === "chat" && entry_at(server, place) !== undefined;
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
  useEffect(() => (is_new && is_listed ? reload() : undefined), [is_new, is_listed, reload]);

  const session = opened.value ?? undefined;
  const watch = useMemo(() => session?.watch(), [session]);
  const key = link_to(place);
  const choice = useStore(chosen_models)[key];
  const model = choice !== undefined && info.models.text.includes(choice) ? choice : undefined;

  /** The session, made if need be, with the chosen model set. */
  async function ready(): Promise<RemoteSession> {
    let current = session;
    if (!current) {
      current = await sessions.create({ id, workspace }).catch((error) => {
        if (is_downcity_error(error, "SESSION_EXISTS")) return sessions.get(id, { workspace });
        throw error;
      });
      opened.set(current);
    }
    if (model) await current.set({ model });
    return current;
  }

  return {
    sessions,
    session,
    watch,
    view: useView(watch),
    is_new,
    error: opened.error,
    reload,
    model: model ?? agent.model,
    ready,
    prompt: async (options: PromptOptions) => (await ready()).prompt(options),
    async choose_model(name: string) {
      await session?.set({ model: name });
      put(chosen_models, key, name);
    },
  };
}
