import { parse_command, type UserPart } from "@downcity/agent/client";
import { ArrowUp, Paperclip, Square, X } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useEffect, useLayoutEffect, useRef, useState } from "react";
import { report, useAction } from "../state/errors.ts";
import { kept, put, useStore } from "../state/store.ts";
import { each } from "../ui/keyed.tsx";
import { IconButton, Notice } from "../ui/parts.tsx";
import { type AttachedPart, Attachment, read_attachment, useFileDrop } from "./attachment.tsx";
import { useCommandMenu } from "./command-menu.tsx";
import { is_composing, is_send_key, TOUCH } from "./keys.ts";
import type { Commands } from "./use-commands.ts";

const drafts = kept<Record<string, string>>("sessionStorage", "drafts", {});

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
  commands: Commands;
  /** Given while there is something to stop. */
  stop: (() => Promise<unknown>) | undefined;
  children?: ReactNode;
}

export function Composer({ draft_key, placeholder, disabled, send, commands, stop, children }: ComposerProps) {
  const text = useStore(drafts)[draft_key] ?? "";
  const [attached, set_attached] = useState<AttachedPart[]>([]);
  const { busy, error, run } = useAction();
  const area = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  /** Sending the same thing after a failure repeats its id, in case only the answer was lost. */
  const attempt = useRef<{ id: string; text: string; attached: AttachedPart[] }>(undefined);
  const { failed } = commands;
  const write = (value: string) => put(drafts, draft_key, value || undefined);
  const menu = useCommandMenu(text, commands.list, write);
  const can_send = !disabled && (text.trim() !== "" || attached.length > 0);

  useEffect(() => {
    if (!TOUCH.matches && !disabled) area.current?.focus();
  }, [disabled]);
  useLayoutEffect(() => {
    // The hidden twin gives the box its height. See `.grow` in the styles.
    area.current?.parentElement?.setAttribute("data-text", `${text.slice(0, 4000)} `);
  }, [text]);

  useFileDrop((files) => disabled || attach(files));

  /** Takes what was sent out of the box. The user may have typed on. */
  function clear_sent() {
    const now = drafts.get()[draft_key] ?? "";
    if (now.startsWith(text)) write(now.slice(text.length));
  }

  async function submit() {
    commands.dismiss();
    const command = text.trimStart().startsWith("/") && parse_command(text, await commands.list());
    if (!command) return submit_prompt();
    clear_sent();
    // A command may wait long for an answer, so it does not hold up the box. If it fails, its text comes back.
    void commands.run(command).then((has_run) => has_run || drafts.get()[draft_key] || write(text));
  }

  async function submit_prompt() {
    if (attempt.current?.text !== text || attempt.current.attached !== attached) {
      attempt.current = { id: crypto.getRandomValues(new Uint32Array(4)).join("-"), text, attached };
    }
    const words: UserPart[] = text.trim() ? [{ type: "text", text: text.trimEnd() }] : [];
    const files = attached.map(({ name, ...part }) => (part.type === "file" ? { ...part, name } : part));
    await send({ id: attempt.current.id, query: [...words, ...files] });
    attempt.current = undefined;
    clear_sent();
    set_attached((parts) => parts.filter((part) => !attached.includes(part)));
  }

  async function attach(files: FileList | null) {
    for (const file of [...(files ?? [])]) {
      await read_attachment(file).then((part) => set_attached((parts) => [...parts, part]), report);
    }
  }

  function on_key(event: KeyboardEvent) {
    if (is_composing(event) || menu.on_key(event)) return;
    if (event.key === "Escape") void stop?.().catch(report);
    if (!is_send_key(event)) return;
    event.preventDefault();
    if (can_send) void run(submit);
  }

  return (
    <>
      {error && <Notice error={error}>Your message was not sent.</Notice>}
      {failed && (
        <Notice error={failed.error} actions={<IconButton icon={X} label="Dismiss" onClick={commands.dismiss} />}>
          <kbd>{`/${failed.name} ${failed.args}`.trim()}</kbd> failed.
        </Notice>
      )}
      <form
        className="composer"
        onSubmit={(event) => {
          event.preventDefault();
          if (can_send) void run(submit);
          area.current?.focus();
        }}
      >
        {menu.list}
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
            {...menu.box}
            onChange={(event) => write(event.target.value)}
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
