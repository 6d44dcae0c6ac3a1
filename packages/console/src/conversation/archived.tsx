import type { HistoryPage } from "@downcity/agent/client";
import { type ReactNode, useRef } from "react";
import { link, type Place } from "../state/address.ts";
import { name_of, useServer } from "../state/directory.ts";
import { useAction } from "../state/errors.ts";
import { useLoaded } from "../state/loading.ts";
import { Avatar, Button, Header, Loading, Notice } from "../ui/parts.tsx";
import { Scroller, type ScrollerHandle } from "./scroller.tsx";

interface Props<Page> {
  place: Place;
  /** Must keep its identity between renders. */
  read(before?: number): Promise<Page>;
  on_restored(): void;
  children(page: Page): ReactNode;
}

/** An archived session or group chat, which can be read and restored. */
export function ArchivedConversation<Page extends HistoryPage<unknown> & { title: string }>(props: Props<Page>) {
  const { host, info, directory } = useServer();
  const { place, read } = props;
  const { kind, owner, workspace, session: id } = place;
  const name = name_of(info, kind, owner);
  const scroller = useRef<ScrollerHandle>(null);
  const { value: page, error, set } = useLoaded(read);
  const restoring = useAction();

  async function load_earlier() {
    const earlier = await read(page?.start);
    set({ ...earlier, items: [...earlier.items, ...(page?.items ?? [])] });
  }

  async function restore() {
    await host[kind](owner).sessions.restore(id, { workspace });
    await directory.refresh();
    props.on_restored();
  }

  return (
    <>
      <Header
        back={link("archive")}
        mark={<Avatar id={owner} name={name} group={kind === "group"} />}
        title={page?.title || "Archived session"}
        subtitle={name}
      />
      <div className="talk">
        <Scroller ref={scroller} start={page?.start ?? 0} load_earlier={load_earlier}>
          {page ? props.children(page) : !error && <Loading />}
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
