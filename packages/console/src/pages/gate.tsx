import type { ReactNode } from "react";
import { sign_in, token, token_in } from "../state/sign-in.ts";
import { Field } from "../ui/dialog.tsx";
import logo from "../ui/logo.svg";
import { Button, Notice } from "../ui/parts.tsx";

/** A whole page, for when there is nothing of the server to show. */
export function Gate({ title, children }: { title: string; children: ReactNode }) {
  return (
    <main className="gate">
      <div className="stack">
        <img src={logo} alt="" />
        <h1>{title}</h1>
        {children}
      </div>
    </main>
  );
}

export function TokenForm({ refused }: { refused: boolean }) {
  function connect(form: FormData) {
    const given = String(form.get("token")).trim();
    token.set("");
    void sign_in(token_in(given) ?? given);
  }
  return (
    <Gate title="Connect to Downcity">
      <p>
        Open the address that <code>downcity serve</code> printed, or paste it here.
      </p>
      {refused && (
        <Notice tone="danger">
          The server did not accept this token. It may serve another project, or have signed this browser out.
        </Notice>
      )}
      <form className="stack" action={connect}>
        <Field label="Address or token">
          {(control) => <input {...control} name="token" type="password" autoComplete="off" required />}
        </Field>
        <Button type="submit" look="primary">
          Connect
        </Button>
      </form>
    </Gate>
  );
}
