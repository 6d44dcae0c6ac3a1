import { useCallback, useEffect, useState, useSyncExternalStore } from "react";
import { createRoot } from "react-dom/client";
import { Chat, load_messages } from "./chat.tsx";
import type { ShopMessage } from "./message.tsx";

/** The address holds the chat's id, so that a reload comes back to it. */
const chat_id = () => location.hash.slice(1);
const new_id = () => crypto.randomUUID();

function on_address_change(listener: () => void) {
  addEventListener("hashchange", listener);
  return () => removeEventListener("hashchange", listener);
}

async function change_user(user?: string) {
  await fetch(user ? `/api/user/${user}` : "/api/user", { method: user ? "PUT" : "DELETE" });
  location.assign("/");
}

function SignIn({ users }: { users: string[] }) {
  return (
    <main className="sign-in">
      <h1>Shop support</h1>
      <p>Each user has their own orders and chats.</p>
      {users.map((user) => (
        <button key={user} type="button" className="primary" onClick={() => change_user(user)}>
          Sign in as {user}
        </button>
      ))}
    </main>
  );
}

function Shop({ user }: { user: string }) {
  const id = useSyncExternalStore(on_address_change, chat_id);
  const [chats, set_chats] = useState<{ id: string; title: string }[]>([]);
  const [loaded, set_loaded] = useState<{ id: string; messages: ShopMessage[] } | Error>();

  const list_chats = useCallback(async () => {
    const response = await fetch("/api/chat");
    if (response.ok) set_chats((await response.json()).items);
  }, []);

  useEffect(() => {
    if (!id) return location.replace(`#${new_id()}`);
    let is_current = true;
    void list_chats();
    void load_messages(id)
      .then((messages) => ({ id, messages }))
      .catch((error: Error) => error)
      .then((result) => is_current && set_loaded(result));
    return () => {
      is_current = false;
    };
  }, [id, list_chats]);

  return (
    <>
      <nav aria-label="Chats">
        <h1>Shop support</h1>
        <button type="button" onClick={() => location.assign(`#${new_id()}`)}>
          New chat
        </button>
        <div className="chats">
          {chats.map((chat) => (
            <a key={chat.id} href={`#${chat.id}`} aria-current={chat.id === id}>
              {chat.title || "Untitled"}
            </a>
          ))}
        </div>
        <button type="button" onClick={() => change_user()}>
          Sign out {user}
        </button>
      </nav>
      {loaded instanceof Error ? (
        <p role="alert">{loaded.message}</p>
      ) : (
        loaded?.id === id && <Chat key={id} id={id} stored={loaded.messages} on_finish={list_chats} />
      )}
    </>
  );
}

const { user, users } = await (await fetch("/api/user")).json();
createRoot(document.getElementById("root") as HTMLElement).render(
  user ? <Shop user={user} /> : <SignIn users={users} />,
);
