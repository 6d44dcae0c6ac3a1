import { kept, Store } from "./store.ts";

/** Shared by all tabs, and by the installed application. */
export const token = kept("localStorage", "token", "");
export const is_signing_in = new Store(false);

/** The token in an address such as `downcity serve` prints. */
export function token_in(address: string): string | undefined {
  return new URLSearchParams(address.split("#")[1]).get("token") ?? undefined;
}

/** Trades a printed token for one that outlasts the server's restarts. An outdated address signs nobody out. */
export async function sign_in(given: string): Promise<void> {
  is_signing_in.set(true);
  try {
    const response = await fetch("sign-in", { method: "POST", headers: { authorization: `Bearer ${given}` } });
    token.set((await response.json()).token);
  } catch {
    // The API says what is wrong with it.
    if (token.get() === "") token.set(given);
  }
  is_signing_in.set(false);
}
