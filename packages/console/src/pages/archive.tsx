import { Archive, Trash2 } from "lucide-react";
import { useCallback, useState } from "react";
import { link, link_to, type Place } from "../state/address.ts";
import { list_entries, name_of, useServer } from "../state/directory.ts";
import { report } from "../state/errors.ts";
import { useLoaded } from "../state/loading.ts";
import { confirm_delete } from "../ui/dialog.tsx";
import { when } from "../ui/format.ts";
import { Avatar, Button, Empty, Header, IconButton, Loading, Notice, single_click } from "../ui/parts.tsx";

export function ArchivePage() {
  const { host, info, directory } = useServer();
  const [pages, set_pages] = useState(1);
  const { value, error, reload } = useLoaded(
    useCallback(() => list_entries(host, info, { pages, archived: true }), [host, info, pages]),
  );

  async function change(how: "restore" | "remove", { kind, owner, session, workspace }: Place) {
    await host[kind](owner).sessions[how](session, { workspace });
    await directory.refresh();
    reload();
  }

  return (
    <>
      <Header title="Archived sessions" back={link("work")} />
      <div className="page">
        <Notice error={error ?? value?.gap} />
        {!value && !error && <Loading />}
        {value?.entries.length === 0 && (
          <Empty mark={<Archive />} title="Nothing is archived">
            <p>Archive a session from its menu to take it out of the list and keep its history.</p>
          </Empty>
        )}
        <ul className="card">
          {value?.entries.map(({ place, title, updated_at }) => (
            <li key={link_to(place)} className="line">
              <Avatar id={place.owner} name={name_of(info, place.kind, place.owner)} group={place.kind === "group"} />
              <a className="titles" href={link_to(place)}>
                <b>{title || "New session"}</b>{" "}
                <small>
                  {name_of(info, place.kind, place.owner)} · {when(updated_at)}
                </small>
              </a>
              <Button onClick={single_click(() => change("restore", place).catch(report))}>Restore</Button>
              <IconButton
                icon={Trash2}
                label="Delete"
                onClick={() =>
                  confirm_delete("Delete this archived session?", "It cannot be restored afterwards.", () =>
                    change("remove", place),
                  )
                }
              />
            </li>
          ))}
        </ul>
        {value?.has_more && (
          <Button look="quiet" onClick={() => set_pages(pages + 1)}>
            Show more
          </Button>
        )}
      </div>
    </>
  );
}
