import { BriefcaseBusiness, Cpu, MessagesSquare, Monitor, Moon, Sun, Wrench } from "lucide-react";
import { useEffect } from "react";
import { link, type Place } from "../state/address.ts";
import { useStore } from "../state/store.ts";
import { theme } from "../state/theme.ts";
import { useUnread } from "../state/unread.ts";
import logo from "../ui/logo.svg";
import { IconButton } from "../ui/parts.tsx";
import { Badge, ChatList, WorkList } from "./lists.tsx";

const THEMES = {
  system: { icon: Monitor, next: "light" },
  light: { icon: Sun, next: "dark" },
  dark: { icon: Moon, next: "system" },
} as const;

export function Sidebar({ section, open }: { section: string; open: Place | undefined }) {
  const unread = useUnread(open);
  const under = (name: string) =>
    Object.entries(unread).reduce((sum, [key, count]) => (key.startsWith(link(name)) ? sum + count : sum), 0);
  const total = under("chat") + under("work");
  useEffect(() => {
    document.title = total > 0 ? `(${total}) Downcity` : "Downcity";
  }, [total]);

  const is_work = section === "work" || section === "archive";
  const List = is_work ? WorkList : ChatList;
  const current = useStore(theme);
  const { icon, next } = THEMES[current];
  return (
    <nav className="sidebar" aria-label="Main">
      <div className="brand">
        <img src={logo} alt="" /> Downcity
        <span className="spacer" />
        <IconButton icon={icon} label={`Theme: ${current}. Switch to ${next}`} onClick={() => theme.set(next)} />
      </div>
      <div className="tabs">
        <a href={link("chat")} aria-current={!is_work}>
          <MessagesSquare /> Chat <Badge count={under("chat")} />
        </a>
        <a href={link("work")} aria-current={is_work}>
          <BriefcaseBusiness /> Work <Badge count={under("work")} />
        </a>
      </div>
      <div className="lists">
        <List open={open} unread={unread} />
      </div>
      <div className="side-foot">
        <a className="side-link" href={link("tools")} aria-current={section === "tools" && "page"}>
          <Wrench /> Plugins and tools
        </a>
        <a className="side-link" href={link("models")} aria-current={section === "models" && "page"}>
          <Cpu /> Models
        </a>
      </div>
    </nav>
  );
}
