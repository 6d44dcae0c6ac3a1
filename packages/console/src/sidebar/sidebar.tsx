import {
  Bell,
  BellOff,
  BriefcaseBusiness,
  Cpu,
  LogOut,
  MessagesSquare,
  Monitor,
  Moon,
  Sun,
  Wrench,
} from "lucide-react";
import { link, type Place } from "../state/address.ts";
import { report } from "../state/errors.ts";
import { CAN_NOTIFY, useNotificationSwitch } from "../state/notifications.ts";
import { token } from "../state/sign-in.ts";
import { useStore } from "../state/store.ts";
import { theme } from "../state/theme.ts";
import logo from "../ui/logo.svg";
import { IconButton } from "../ui/parts.tsx";
import { Badge, ChatList, WorkList } from "./lists.tsx";
import { useMarks, WaitingBadge } from "./marks.tsx";

const THEMES = {
  system: { icon: Monitor, next: "light" },
  light: { icon: Sun, next: "dark" },
  dark: { icon: Moon, next: "system" },
} as const;

export function Sidebar({ section, open }: { section: string; open: Place | undefined }) {
  const { unread, chat, work } = useMarks(open);
  const is_work = section === "work" || section === "archive";
  const List = is_work ? WorkList : ChatList;
  const current = useStore(theme);
  const { icon, next } = THEMES[current];
  return (
    <nav className="sidebar" aria-label="Main">
      <div className="brand">
        <img src={logo} alt="" /> Downcity
        <span className="spacer" />
        {CAN_NOTIFY && <NotificationSwitch />}
        <IconButton icon={icon} label={`Theme: ${current}. Switch to ${next}`} onClick={() => theme.set(next)} />
      </div>
      <div className="tabs">
        <a href={link("chat")} aria-current={!is_work}>
          <MessagesSquare /> Chat <WaitingBadge count={chat.waiting} /> <Badge count={chat.unread} />
        </a>
        <a href={link("work")} aria-current={is_work}>
          <BriefcaseBusiness /> Work <WaitingBadge count={work.waiting} /> <Badge count={work.unread} />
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
        <button type="button" className="side-link" onClick={() => token.set("")}>
          <LogOut /> Sign out
        </button>
      </div>
    </nav>
  );
}

function NotificationSwitch() {
  const { is_on, toggle } = useNotificationSwitch();
  const label = `Turn notifications ${is_on ? "off" : "on"}`;
  return <IconButton icon={is_on ? Bell : BellOff} label={label} onClick={() => toggle().catch(report)} />;
}
