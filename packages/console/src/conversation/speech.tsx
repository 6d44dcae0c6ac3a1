import { type Progress, split_note, type UserMessage, type UserPart } from "@downcity/agent/client";
import { Brain, ChevronRight, Puzzle } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Markdown } from "../markdown/markdown.tsx";
import { listed, when } from "../ui/format.ts";
import { each } from "../ui/keyed.tsx";
import { Avatar, Notice, Spinner } from "../ui/parts.tsx";
import { Attachment } from "./attachment.tsx";

export interface Speaker {
  id: string;
  name: string;
}

interface UserSpeechProps {
  parts: readonly UserPart[];
  /** Who wrote it in the user's place, such as "the plugin checklist". */
  sender?: string | undefined;
  note?: string | undefined;
}

export function UserMessageSpeech({ message: { content, plugin }, note }: { message: UserMessage; note?: string }) {
  return <UserSpeech parts={content} sender={plugin && `the plugin ${plugin}`} note={note} />;
}

export function UserSpeech({ parts, sender, note }: UserSpeechProps) {
  return (
    <article className="mine" data-sender={sender} aria-label={sender ? `Sent by ${sender}` : "You"}>
      {sender && <Source>Sent by {sender}</Source>}
      {each(parts, (part) => (part.type === "text" ? <UserText text={part.text} /> : <Attachment part={part} />))}
      {note && <small>{note}</small>}
    </article>
  );
}

/** A plugin's note for the model is folded under its tag. */
function UserText({ text }: { text: string }) {
  const { words, note } = split_note(text);
  if (!note) return words && <p dir="auto">{words}</p>;
  return (
    <>
      {words && <p dir="auto">{words}</p>}
      <details>
        <summary className="fold">
          With a note: {note.tag} <ChevronRight className="chevron" />
        </summary>
        <p dir="auto">{note.text}</p>
      </details>
    </>
  );
}

/** Names the plugin or command that something came from. */
export function Source({ children }: { children: ReactNode }) {
  return (
    <small className="source">
      <Puzzle /> <span>{children}</span>
    </small>
  );
}

interface SpeechProps {
  speaker: Speaker;
  /** False when it carries on from the speaker's last one, and so needs no name. */
  is_first: boolean;
  at?: number;
  children: ReactNode;
}

export function AgentSpeech({ speaker, is_first, at, children }: SpeechProps) {
  return (
    <article className="theirs" data-first={is_first || undefined} aria-label={speaker.name}>
      {is_first && (
        <div className="byline">
          <Avatar {...speaker} />
          <b>{speaker.name}</b>
          {at !== undefined && <time dateTime={new Date(at).toISOString()}>{when(at)}</time>}
        </div>
      )}
      {children}
    </article>
  );
}

export function Reasoning({ text, is_live = false }: { text: string; is_live?: boolean }) {
  const [chosen, set_chosen] = useState<boolean>();
  const is_open = chosen ?? is_live;
  if (!text.trim()) return null;
  return (
    <div className="reasoning">
      <button type="button" className="fold" aria-expanded={is_open} onClick={() => set_chosen(!is_open)}>
        <Brain /> Reasoning <ChevronRight className="chevron" />
      </button>
      {is_open && <Markdown text={text} />}
    </div>
  );
}

export function Working({ children }: { children: ReactNode }) {
  return (
    <p className="working">
      <Spinner /> {children}
    </p>
  );
}

export function RunningCommands({ calls }: { calls: readonly { name: string }[] }) {
  return calls.length > 0 && <Working>Running {listed(calls.map(({ name }) => `/${name}`))}…</Working>;
}

/** The reply that is being written. */
export function LiveSpeech({
  progress: { text, reasoning, retry, silent_ms },
  ...speech
}: { progress: Progress } & Omit<SpeechProps, "children">) {
  return (
    <AgentSpeech {...speech}>
      <Reasoning text={reasoning} is_live={!text} />
      {text && <Markdown text={text} />}
      {retry && (
        <Notice tone="warning" error={retry.error}>
          The model call failed. Retry {retry.attempt} follows after {Math.ceil(retry.delay_ms / 1000)} s.
        </Notice>
      )}
      <Working>
        {silent_ms ? "Still waiting for the model…" : text ? "Writing…" : reasoning ? "Thinking…" : "Working…"}
      </Working>
    </AgentSpeech>
  );
}
