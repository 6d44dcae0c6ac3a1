import type { AgentInfo } from "@downcity/agent/client";
import { Archive, FoldVertical, GitFork, Trash2, Wrench } from "lucide-react";
import { useCallback, useMemo, useRef, useState } from "react";
import { ApprovalCard } from "../conversation/approval.tsx";
import { Composer } from "../conversation/composer.tsx";
import { Dock } from "../conversation/dock.tsx";
import { Scroller, type ScrollerHandle } from "../conversation/scroller.tsx";
import { LiveSpeech, UserSpeech } from "../conversation/speech.tsx";
import { go, link, link_to, type Place } from "../state/address.ts";
import { entry_at, useServer } from "../state/directory.ts";
import { report } from "../state/errors.ts";
import { useSessionSeen } from "../state/unread.ts";
import { LiveContext } from "../tools/call.tsx";
import { confirm_delete } from "../ui/dialog.tsx";
import { project_name } from "../ui/format.ts";
import { Menu, type MenuItem } from "../ui/menu.tsx";
import { Avatar, Empty, Header, Loading, Notice } from "../ui/parts.tsx";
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
  const { outputs, approvals } = view ?? {};
  const live = useMemo(
    () => ({ outputs: outputs ?? {}, approvals: approvals ?? [], is_running }),
    [outputs, approvals, is_running],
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
        title={is_chat ? agent.name : entry_at(server, place)?.title || "New session"}
        subtitle={is_chat ? agent.description : `${agent.name} in ${project}`}
      >
        <Menu label="Chat menu" items={items} />
      </Header>
      <Scroller ref={scroller} start={view?.start ?? 0} load_earlier={async () => talk.watch?.load_earlier()}>
        {!view && !talk.is_new && !talk.error && <Loading />}
        {(talk.is_new || (view?.messages.length === 0 && view.status === "idle")) && (
          <Empty mark={<Avatar id={agent.id} name={agent.name} />} title={`Ask ${agent.name}`}>
            <p>
              {agent.description} It works in {project}.
            </p>
          </Empty>
        )}
        {view && (
          <LiveContext value={live}>
            <History id={agent.id} name={agent.name} start={view.start} messages={view.messages} fork={fork} />
            {is_running && !has_open_calls(view.messages) && (
              <LiveSpeech speaker={agent} is_first={view.messages.at(-1)?.role === "user"} progress={view} />
            )}
            {view.queued.map((message) => (
              <UserSpeech key={message.id} parts={message.content} note="Joins after this step" />
            ))}
            <Ending
              view={view}
              resume={async () => (await talk.ready()).resume()}
              carry_on={() => talk.prompt({ query: "Continue." })}
            />
          </LiveContext>
        )}
      </Scroller>
      <Dock
        view={view}
        error={talk.error}
        reopen={talk.reload}
        approvals={view?.approvals.map((approval) => (
          <ApprovalCard
            key={approval.approval_id}
            approval={approval}
            asker={agent.name}
            respond={async (answer) => (await talk.ready()).respond(answer)}
          />
        ))}
      >
        <Notice>{note}</Notice>
        <Composer
          draft_key={link_to(place)}
          placeholder={is_running ? `Steer ${agent.name} while it works` : `Message ${agent.name}`}
          disabled={talk.error !== undefined}
          stop={session && view && view.status !== "idle" ? () => session.stop() : undefined}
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
    </>
  );
}
