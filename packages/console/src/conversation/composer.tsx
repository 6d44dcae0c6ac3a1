import type { UserPart } from "@downcity/agent/client";
import { ArrowUp, Paperclip, Square, X } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useEffect, useLayoutEffect, useRef, useState } from "react";
import { report, useAction } from "../state/errors.ts";
import { kept, put, useStore } from "../state/store.ts";
import { each } from "../ui/keyed.tsx";
import { IconButton, Notice } from "../ui/parts.tsx";
import { type AttachedPart, Attachment, read_attachment, useFileDrop } from "./attachment.tsx";

const drafts = kept<Record<string, string>>("sessionStorage", "drafts", {});
const TOUCH = matchMedia("(pointer: coarse)");

interface Prompt {
  id: string;
  query: UserPart[];
}

interface ComposerProps {
  /** What the unsent text is kept under. */
  draft_key: string;
  placeholder: string;
  disabled?: boolean;
  send(prompt: Prompt): Promise<unknown>;
  /** Given while there is something to stop. */
  stop: (() => Promise<unknown>) | undefined;
  children?: ReactNode;
}

export function Composer({ draft_key, placeholder, disabled, send, stop, children }: ComposerProps) {
  const text = useStore(drafts)[draft_key] ?? "";
  const [attached, set_attached] = useState<AttachedPart[]>([]);
  const { busy, error, run } = useAction();
  const area = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  /** Sending the same thing after a failure repeats its id, in case only the answer was lost. */
  const attempt = useRef<{ id: string; text: string; attached: AttachedPart[] }>(undefined);
  const can_send = !disabled && (text.trim() !== "" || attached.length > 0);

  useEffect(() => {
    if (!TOUCH.matches && !disabled) area.current?.focus();
  }, [disabled]);
  useLayoutEffect(() => {
    // The hidden twin gives the box its height. See `.grow` in the styles.
    area.current?.parentElement?.setAttribute("data-text", `${text.slice(0, 4000)} `);
  }, [text]);

  useFileDrop((files) => disabled || attach(files));

  async function submit() {
    if (attempt.current?.text !== text || attempt.current.attached !== attached) {
      attempt.current = { id: crypto.getRandomValues(new Uint32Array(4)).join("-"), text, attached };
    }
    const words: UserPart[] = text.trim() ? [{ type: "text", text: text.trimEnd() }] : [];
    const files = attached.map(({ name, ...part }) => (part.type === "file" ? { ...part, name } : part));
    await send({ id: attempt.current.id, query: [...words, ...files] });
    attempt.current = undefined;
    // Only what the server has stored is cleared: the user may have typed on.
    const now = drafts.get()[draft_key] ?? "";
    if (now.startsWith(text)) put(drafts, draft_key, now.slice(text.length) || undefined);
    set_attached((parts) => parts.filter((part) => !attached.includes(part)));
  }

  async function attach(files: FileList | null) {
    for (const file of [...(files ?? [])]) {
      await read_attachment(file).then((part) => set_attached((parts) => [...parts, part]), report);
    }
  }

  function on_key(event: KeyboardEvent) {
    // Safari ends a composition before the Enter that confirms it, and marks that key by its code alone.
    if (event.nativeEvent.isComposing || event.keyCode === 229) return;
    if (event.key === "Escape") void stop?.().catch(report);
    if (event.key !== "Enter" || event.shiftKey || (TOUCH.matches && !event.ctrlKey && !event.metaKey)) return;
    event.preventDefault();
    if (can_send) void run(submit);
  }

  return (
    <>
      {error && <Notice error={error}>Your message was not sent.</Notice>}
      <form
        className="composer"
        onSubmit={(event) => {
          event.preventDefault();
          if (can_send) void run(submit);
          area.current?.focus();
        }}
      >
        {attached.length > 0 && (
          <ul className="attached">
            {each(attached, (part) => (
              <li>
                <Attachment part={part} />
                <IconButton
                  icon={X}
                  label={`Remove ${part.name}`}
                  onClick={() => set_attached(attached.filter((other) => other !== part))}
                />
              </li>
            ))}
          </ul>
        )}
        <div className="grow">
          <textarea
            ref={area}
            aria-label="Message"
            dir="auto"
            rows={1}
            placeholder={placeholder}
            disabled={disabled}
            value={text}
            onChange={(event) => put(drafts, draft_key, event.target.value || undefined)}
            onKeyDown={on_key}
            // Office programs copy a picture of the text along with the text.
            onPaste={({ clipboardData }) => clipboardData.types.includes("text/plain") || attach(clipboardData.files)}
          />
        </div>
        <div className="composer-bar">
          <IconButton
            icon={Paperclip}
            label="Attach images or PDFs"
            disabled={disabled}
            onClick={() => picker.current?.click()}
          />
          <input
            ref={picker}
            type="file"
            accept="image/png,image/jpeg,image/gif,image/webp,application/pdf"
            multiple
            hidden
            onChange={({ target }) => {
              void attach(target.files);
              target.value = "";
            }}
          />
          {children}
          <span className="spacer" />
          {stop && <IconButton icon={Square} label="Stop" data-look="stop" onClick={() => stop().catch(report)} />}
          <IconButton
            icon={ArrowUp}
            label="Send"
            type="submit"
            data-look="send"
            disabled={!can_send}
            aria-busy={busy}
          />
        </div>
      </form>
    </>
  );
}
