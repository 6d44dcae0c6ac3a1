import type { AgentInfo } from "@downcity/agent/client";
import { Archive, FoldVertical, GitFork, Trash2, Wrench } from "lucide-react";
import { useCallback, useMemo, useRef, useState } from "react";
import { Composer } from "../conversation/composer.tsx";
import { Dock } from "../conversation/dock.tsx";
import { Requests } from "../conversation/requests.tsx";
import { Scroller, type ScrollerHandle } from "../conversation/scroller.tsx";
import { Panels, shown_rows } from "../conversation/shown.tsx";
import { LiveSpeech, RunningCommands, UserMessageSpeech } from "../conversation/speech.tsx";
import { useCommands } from "../conversation/use-commands.ts";
import { go, link, link_to, type Place } from "../state/address.ts";
import { entry_at, useServer } from "../state/directory.ts";
import { report } from "../state/errors.ts";
import { useSessionSeen } from "../state/unread.ts";
import { LiveContext } from "../tools/call.tsx";
import { ToolsContext, useTools } from "../tools/displays.ts";
import { confirm_delete } from "../ui/dialog.tsx";
import { project_name } from "../ui/format.ts";
import { Menu, type MenuItem } from "../ui/menu.tsx";
import { Avatar, Empty, Header, Loading, Notice } from "../ui/parts.tsx";
import { child_rows, useChildren } from "./children.tsx";
import { Ending } from "./ending.tsx";
import { History, has_open_calls } from "./history.tsx";
import { useSession } from "./use-session.ts";

export function AgentChat({ place, agent }: { place: Place; agent: AgentInfo }) {
  const server = useServer();
  const { directory, info } = server;
  const talk = useSession(place, agent);
  const { session, sessions, view } = talk;
  const scroller = useRef<ScrollerHandle>(null);
  const [note, set_note] = useState("");
  useSessionSeen(place, view);

  const is_chat = place.section === "chat";
  const workspace = place.workspace ?? agent.workspaces[0]?.id;
  const project = project_name(agent.workspaces, workspace);
  const is_running = view?.status === "running";
  const tools = useTools(talk.list_tools, `${view?.connection} ${view?.turn_id}`);
  const commands = useCommands(view?.shown, {
    key: link_to(place),
    view,
    list: talk.list_commands,
    async send(call) {
      scroller.current?.to_end();
      return (await talk.ready()).command(call);
    },
  });
  const children = useChildren({ ...place, workspace }, view);
  const { start = 0, messages } = view ?? {};
  const between = useMemo(
    () => [...child_rows(children, start, messages ?? []), ...shown_rows(commands.shown, start)],
    [children, commands.shown, start, messages],
  );
  const asker = (child_id: string | undefined) =>
    child_id === undefined
      ? agent.name
      : `${children.find((child) => child.place.session === child_id)?.title ?? child_id} (child session)`;
  const is_asking = Boolean(view?.questions.length);
  const is_busy =
    view &&
    (view.status !== "idle" ||
      is_asking ||
      view.approvals.length > 0 ||
      children.some(({ busy }) => busy) ||
      commands.running.length > 0);
  const is_empty = view?.messages.length === 0 && view.status === "idle" && between.length === 0;
  const { outputs, approvals } = view ?? {};
  const live = useMemo(
    () => ({ outputs: outputs ?? {}, approvals: approvals ?? [], is_running, is_asking }),
    [outputs, approvals, is_running, is_asking],
  );

  const fork = useCallback(
    async (message_id?: string) => {
      try {
        const copy = await session?.fork({ message_id });
        await directory.refresh();
        if (copy) go(link_to({ section: "work", kind: "agent", owner: agent.id, workspace, session: copy.id }));
      } catch (error) {
        report(error);
      }
    },
    [session, directory, agent.id, workspace],
  );

  async function put_away(change: "archive" | "remove") {
    await sessions[change](place.session, { workspace });
    await directory.refresh();
    commands.forget();
    if (is_chat) talk.reload();
    else go(link("work"));
  }

  async function compact() {
    set_note("Summarising the older history…");
    await (await talk.ready()).compact().finally(() => set_note(""));
    set_note("The model now gets a summary of the older history. All of it is still shown here.");
  }

  const remove = () =>
    confirm_delete(
      is_chat ? "Clear this chat?" : "Delete this session?",
      "Its history is deleted for good. The project's files stay as they are.",
      () => put_away("remove"),
    );
  const items: MenuItem[] = [{ label: "Plugins and tools", icon: Wrench, run: () => go(link("tools", agent.id)) }];
  if (session) {
    items.unshift(
      { label: is_chat ? "Fork into Work" : "Fork", icon: GitFork, run: () => fork() },
      { label: "Compact history", icon: FoldVertical, run: compact },
    );
    if (!is_chat) items.push({ label: "Archive", icon: Archive, run: () => put_away("archive") });
    items.push({ label: is_chat ? "Clear chat" : "Delete", icon: Trash2, danger: true, run: remove });
  }

  return (
    <>
      <Header
        back={link(place.section)}
        mark={<Avatar id={agent.id} name={agent.name} />}
        title={is_chat ? agent.name : view?.title || entry_at(server, place)?.title || "New session"}
        subtitle={is_chat ? agent.description : `${agent.name} in ${project}`}
      >
        <Menu label="Chat menu" items={items} />
      </Header>
      <ToolsContext value={tools}>
        <div className="talk">
          <Scroller ref={scroller} start={start} load_earlier={async () => talk.watch?.load_earlier()}>
            {!view && !talk.is_new && !talk.error && <Loading />}
            {(talk.is_new || is_empty) && (
              <Empty mark={<Avatar id={agent.id} name={agent.name} />} title={`Ask ${agent.name}`}>
                <p>
                  {agent.description} It works in {project}.
                </p>
              </Empty>
            )}
            {view && (
              <LiveContext value={live}>
                <History
                  id={agent.id}
                  name={agent.name}
                  start={view.start}
                  messages={view.messages}
                  between={between}
                  fork={fork}
                />
                {is_running && !is_asking && !has_open_calls(view.messages) && (
                  <LiveSpeech speaker={agent} is_first={view.messages.at(-1)?.role === "user"} progress={view} />
                )}
                {view.queued.map((message) => (
                  <UserMessageSpeech key={message.id} message={message} note="Joins after this step" />
                ))}
                <Ending
                  view={view}
                  resume={async () => (await talk.ready()).resume()}
                  carry_on={() => talk.prompt({ query: "Continue." })}
                />
              </LiveContext>
            )}
            <RunningCommands calls={is_asking ? [] : commands.running} />
          </Scroller>
          <Panels shown={commands.shown} />
          <Dock
            view={view}
            error={talk.error}
            shown={commands.shown}
            reopen={talk.reload}
            requests={session && view && <Requests {...view} session={session} asker={asker} />}
          >
            <Notice>{note}</Notice>
            <Composer
              draft_key={link_to(place)}
              placeholder={is_running ? `Steer ${agent.name} while it works` : `Message ${agent.name}`}
              disabled={talk.error !== undefined}
              commands={commands}
              stop={session && is_busy ? () => session.stop() : undefined}
              send={async (prompt) => {
                set_note("");
                await talk.prompt(prompt);
                scroller.current?.to_end();
              }}
            >
              {info.models.text.some((name) => name !== talk.model) && (
                <select
                  aria-label="Model"
                  value={talk.model ?? ""}
                  onChange={(event) => talk.choose_model(event.target.value).catch(report)}
                >
                  {!info.models.text.includes(talk.model ?? "") && (
                    <option value={talk.model ?? ""} disabled>
                      {talk.model ?? "Choose a model"}
                    </option>
                  )}
                  {info.models.text.map((name) => (
                    <option key={name}>{name}</option>
                  ))}
                </select>
              )}
            </Composer>
          </Dock>
        </div>
      </ToolsContext>
    </>
  );
}
