import { is_downcity_error, parse_command, type UserPart } from "@downcity/agent/client";
import { ArrowUp, Paperclip, Square, X } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useCallback, useEffect, useLayoutEffect, useRef } from "react";
import { flushSync } from "react-dom";
import { report } from "../state/errors.ts";
import { useLoaded } from "../state/loading.ts";
import { revealed } from "../ui/format.ts";
import { IconButton, Notice, Spinner } from "../ui/parts.tsx";
import { Attachment, useFileDrop } from "./attachment.tsx";
import { useCompletion } from "./completion.tsx";
import { content_of, type DraftFile, query_of, type Unsent, useDraft } from "./draft.ts";
import { is_composing, is_send_key, TOUCH } from "./keys.ts";
import type { Commands } from "./use-commands.ts";

interface Prompt {
  id: string;
  query: UserPart[];
}

interface ComposerProps {
  /** What the draft is kept under. */
  draft_key: string;
  placeholder: string;
  disabled?: boolean;
  send(prompt: Prompt): Promise<unknown>;
  commands: Commands;
  /** Completes `@`. It must keep its identity between renders. */
  find_files?(search: string): Promise<string[]>;
  /** The files that a message names with `@`, to be sent with it. */
  read_mentions?(text: string): Promise<UserPart[]>;
  /** Given while there is something to stop. */
  stop: (() => Promise<unknown>) | undefined;
  /** They stand at the start and at the end of the bar under the text. */
  children?: ReactNode;
  usage?: ReactNode;
}

export function Composer(props: ComposerProps) {
  const { draft_key, placeholder, disabled, send, commands, find_files, read_mentions, stop, children, usage } = props;
  const draft = useDraft(draft_key);
  const { text, files, sending, error } = draft;
  const area = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  const { failed } = commands;
  const menu = useCompletion({
    text,
    list_commands: commands.list,
    find_files,
    write(completed, caret) {
      flushSync(() => draft.write(completed));
      area.current?.setSelectionRange(caret, caret);
    },
  });
  const can_send = !disabled && (text.trim() !== "" || files.length > 0);

  useEffect(() => {
    if (!TOUCH.matches && !disabled) area.current?.focus();
  }, [disabled]);
  useLayoutEffect(() => {
    // The hidden twin gives the box its height. See `.grow` in the styles.
    area.current?.parentElement?.setAttribute("data-text", `${text.slice(0, 4000)} `);
  }, [text]);

  useFileDrop((files) => disabled || attach(files));

  /** False for a command, which takes no attachments. */
  async function deliver(message: Unsent & { id: string }): Promise<boolean> {
    commands.dismiss();
    const command = message.text.trimStart().startsWith("/") && parse_command(message.text, await commands.list());
    // A command may wait long for an answer, so it does not hold up the next message. If it fails, its text comes back.
    if (command) void commands.run(command).then((has_run) => has_run || draft.write_if_empty(message.text));
    else await send_message(message);
    return !command;
  }

  async function send_message(message: Unsent & { id: string }): Promise<void> {
    const query = [...(await query_of(message)), ...((await read_mentions?.(message.text)) ?? [])];
    // An edit gives the message a new id. So a conflict means that it arrived before, and a named file has changed since.
    await send({ id: message.id, query }).catch((error) => {
      if (!is_downcity_error(error, "PROMPT_CONFLICT")) throw error;
    });
  }

  function attach(chosen: FileList | null) {
    for (const file of chosen ?? []) Promise.try(draft.attach, file).catch(report);
  }

  function on_key(event: KeyboardEvent) {
    if (is_composing(event) || menu.on_key(event)) return;
    if (event.key === "Escape") void stop?.().catch(report);
    if (!is_send_key(event)) return;
    event.preventDefault();
    if (can_send) draft.send(deliver);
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
          if (can_send) draft.send(deliver);
          area.current?.focus();
        }}
      >
        {menu.list}
        {files.length > 0 && (
          <ul className="attached">
            {files.map((file) => (
              <li key={file.key}>
                <Preview file={file} />
                <IconButton icon={X} label={`Remove ${file.name}`} onClick={() => draft.detach(file)} />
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
            onChange={(event) => draft.write(event.target.value)}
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
              attach(target.files);
              target.value = "";
            }}
          />
          {children}
          <span className="spacer">
            {sending.length > 0 && (
              <small className="sending">
                <Spinner /> Sending…
              </small>
            )}
          </span>
          {usage}
          {stop && <IconButton icon={Square} label="Stop" data-look="stop" onClick={() => stop().catch(report)} />}
          <IconButton
            icon={ArrowUp}
            label="Send"
            type="submit"
            data-look="send"
            disabled={!can_send}
            aria-busy={sending.length > 0}
          />
        </div>
      </form>
    </>
  );
}

function Preview({ file }: { file: DraftFile }) {
  const { value, error } = useLoaded(useCallback(() => content_of(file), [file]));
  if (value) return <Attachment part={value} />;
  return (
    <span className="chip" data-tone={error && "danger"} title={error?.message}>
      {revealed(file.name)}
    </span>
  );
}
