import type { AgentInfo, StoredPage } from "@downcity/agent/client";
import { useCallback, useRef } from "react";
import { Scroller, type ScrollerHandle } from "../conversation/scroller.tsx";
import { link, type Place } from "../state/address.ts";
import { useServer } from "../state/directory.ts";
import { useAction } from "../state/errors.ts";
import { useLoaded } from "../state/loading.ts";
import { Avatar, Button, Header, Loading, Notice } from "../ui/parts.tsx";
import { EndingMark } from "./ending.tsx";
import { History } from "./history.tsx";

/** An archived session, which can be read and restored. */
export function Archived({ place, agent, on_restored }: { place: Place; agent: AgentInfo; on_restored(): void }) {
  const { host, directory } = useServer();
  const { owner, workspace, session: id } = place;
  const scroller = useRef<ScrollerHandle>(null);
  const read = useCallback(
    (before?: number): Promise<StoredPage> => host.agent(owner).sessions.read(id, { workspace, before }),
    [host, owner, workspace, id],
  );
  const { value: page, error, set } = useLoaded(read);
  const restoring = useAction();
  const last_ending = page?.endings[page.items.at(-1)?.turn_id ?? ""];

  async function load_earlier() {
    const earlier = await read(page?.start);
    set({ ...earlier, items: [...earlier.items, ...(page?.items ?? [])] });
  }

  async function restore() {
    await host.agent(owner).sessions.restore(id, { workspace });
    await directory.refresh();
    on_restored();
  }

  return (
    <>
      <Header
        back={link("archive")}
        mark={<Avatar id={agent.id} name={agent.name} />}
        title={page?.title || "Archived session"}
        subtitle={agent.name}
      />
      <div className="talk">
        <Scroller ref={scroller} start={page?.start ?? 0} load_earlier={load_earlier}>
          {!page && !error && <Loading />}
          {page && (
            <History id={agent.id} name={agent.name} start={page.start} messages={page.items} endings={page.endings} />
          )}
          {last_ending && <EndingMark ending={last_ending} />}
        </Scroller>
        <div className="dock">
          <Notice error={error ?? restoring.error} />
          <Notice actions={<Button onClick={() => restoring.run(restore)}>Restore</Button>}>
            This session is archived. Restore it to go on.
          </Notice>
        </div>
      </div>
    </>
  );
}
