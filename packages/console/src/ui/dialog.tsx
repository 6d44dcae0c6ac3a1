import type { ErrorInfo } from "@downcity/agent/client";
import { X } from "lucide-react";
import { type ReactNode, useId, useLayoutEffect, useRef } from "react";
import { route } from "../state/address.ts";
import { useAction } from "../state/errors.ts";
import { Store, useStore } from "../state/store.ts";
import { Button, IconButton, Notice } from "./parts.tsx";

const shown = new Store<ReactNode>(null);

export const show_dialog = (dialog: ReactNode) => shown.set(dialog);

export function DialogOutlet() {
  return useStore(shown);
}

interface DialogProps {
  title: string;
  /** Left out, the dialog only shows things. It closes when `run` succeeds, and shows the error when it fails. */
  submit?: { label: string; look?: "danger"; disabled?: boolean; run(form: FormData): Promise<unknown> } | undefined;
  children: ReactNode;
}

export function Dialog({ title, submit, children }: DialogProps) {
  const ref = useRef<HTMLDialogElement>(null);
  const heading = useId();
  const { busy, error, run } = useAction();
  // The browser gives the focus back on close(), and not when an open dialog is removed.
  const close = () => ref.current?.close();
  useLayoutEffect(() => {
    ref.current?.showModal();
    ref.current?.querySelector<HTMLElement>("[data-first]")?.focus();
    // It belongs to the page that opened it, so it goes when the browser's Back button leaves that.
    return route.subscribe(() => ref.current?.close());
  }, []);
  return (
    <dialog ref={ref} aria-labelledby={heading} onClose={() => shown.set(null)}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          const form = new FormData(event.currentTarget);
          if (submit) void run(() => submit.run(form).then(close));
        }}
      >
        <div className="dialog-head">
          <h2 id={heading}>{title}</h2>
          <IconButton icon={X} label="Close" onClick={close} />
        </div>
        <div className="dialog-body">{children}</div>
        <Failure error={error} />
        <div className="dialog-foot">
          <Button onClick={close}>{submit ? "Cancel" : "Done"}</Button>
          {submit && (
            <Button type="submit" look={submit.look ?? "primary"} disabled={submit.disabled} aria-busy={busy}>
              {submit.label}
            </Button>
          )}
        </div>
      </form>
    </dialog>
  );
}

function Failure({ error }: { error: ErrorInfo | undefined }) {
  return (
    error && (
      <div className="dialog-error">
        <Notice error={error} />
      </div>
    )
  );
}

function confirm_danger(title: string, label: string, consequence: string, run: () => Promise<unknown>): void {
  show_dialog(
    <Dialog title={title} submit={{ label, look: "danger", run }}>
      <p>{consequence}</p>
    </Dialog>,
  );
}

export function confirm_delete(title: string, consequence: string, run: () => Promise<unknown>): void {
  confirm_danger(title, "Delete", consequence, run);
}

export function confirm_archive(consequence: string, run: () => Promise<unknown>): void {
  confirm_danger("Stop and archive?", "Stop and archive", consequence, run);
}

interface FieldProps {
  label: string;
  hint?: string;
  children(control: { id: string; "aria-describedby": string | undefined }): ReactNode;
}

export function Field({ label, hint, children }: FieldProps) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children({ id, "aria-describedby": hint && `${id}hint` })}
      {hint && <small id={`${id}hint`}>{hint}</small>}
    </div>
  );
}
