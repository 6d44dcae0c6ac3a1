import { hash } from "node:crypto";
import { type EnterContext, message_of, type PluginStorage } from "@downcity/plugin-api";
import { extractWWWAuthenticateParams } from "@modelcontextprotocol/client";
import { mcp_command } from "../names.ts";
import type { OAuthOptions } from "../options.ts";
import { type Grant, has_expired, refresh, revoke } from "./grant.ts";
import { masked } from "./masking.ts";
import { SignIn } from "./sign-in.ts";

/** Shorter text is no real token, and masking it would damage ordinary messages. */
const MIN_SECRET = 8;
/** The latest secrets, which are those that a server can still quote. */
const MAX_SECRETS = 12;

/** The user's sign-in to one server. It lives in the plugin's storage, so every process sees a sign-in, refresh or sign-out. */
export class Account {
  readonly name: string;
  readonly url: string;
  readonly settings: OAuthOptions;
  readonly storage: PluginStorage;
  /** By address: a server that is given another one under the same name gets no token. */
  readonly key: string;
  readonly how_to_sign_in: string;
  readonly sign_in: SignIn;
  /** What the server last asked for, when it refused a request for want of a sign-in. */
  challenge: ReturnType<typeof extractWWWAuthenticateParams> | undefined;
  #secrets: string[] = [];

  constructor(name: string, url: string, settings: OAuthOptions, { storage, plugin_name }: EnterContext) {
    this.name = name;
    this.url = url;
    this.settings = settings;
    this.storage = storage;
    this.key = `oauth-${hash("sha256", JSON.stringify([name, url]))}`;
    this.how_to_sign_in = `${mcp_command(plugin_name)} login ${name}`;
    this.sign_in = new SignIn(this);
  }

  async grant(): Promise<Grant | undefined> {
    return this.#remember_secrets(await this.storage.get<Grant>(this.key));
  }

  async save(grant: Grant): Promise<void> {
    await this.storage.update<Grant>(this.key, () => grant);
    this.challenge = undefined;
  }

  async sign_out(): Promise<"none" | "revoked" | "deleted"> {
    await this.sign_in.cancel();
    let old: Grant | undefined;
    await this.storage.update<Grant | undefined>(this.key, (grant) => {
      old = grant;
      return undefined;
    });
    if (!old) return "none";
    return (await revoke(old)) ? "revoked" : "deleted";
  }

  /** Sends a request with the token, which it refreshes when it has expired or the server refuses it. */
  readonly fetch = async (url: string | URL, init?: RequestInit): Promise<Response> => {
    const send = (grant: Grant | undefined) => {
      const headers = new Headers(init?.headers);
      if (grant) headers.set("authorization", `Bearer ${grant.tokens.access_token}`);
      return fetch(url, { ...init, headers });
    };
    const stored = await this.grant();
    const is_stale = stored?.tokens.refresh_token && has_expired(stored);
    let grant = is_stale ? await this.#renew(stored) : stored;
    let response = await send(grant);
    if (response.status === 401 && grant && !is_stale) {
      await response.body?.cancel();
      grant = await this.#renew(grant);
      response = await send(grant);
    }
    const challenge = extractWWWAuthenticateParams(response);
    const wants_token = response.status === 401 && (stored || response.headers.has("www-authenticate"));
    if (wants_token || (response.status === 403 && challenge.error === "insufficient_scope"))
      this.challenge = challenge;
    return this.#secrets.length > 0 ? masked(response, (text) => this.#hide(text)) : response;
  };

  /** What went wrong at the authorisation server, whose errors may quote what it was sent. */
  reason_of(error: unknown): string {
    const cause = error instanceof Error && error.cause ? `: ${message_of(error.cause)}` : "";
    return this.#hide(message_of(error) + cause).slice(0, 500);
  }

  /** A refresh token may be good for one use, so only one request of one process refreshes, and the others take its result. */
  async #renew(old: Grant): Promise<Grant | undefined> {
    const renewed = this.storage.update<Grant | undefined>(this.key, (grant) =>
      grant?.issued_at === old.issued_at && grant.tokens.access_token === old.tokens.access_token
        ? refresh(grant)
        : grant,
    );
    return renewed.then(
      (grant) => this.#remember_secrets(grant),
      (error) => Promise.reject(new Error(`its token could not be refreshed: ${this.reason_of(error)}`)),
    );
  }

  #remember_secrets(grant: Grant | undefined): Grant | undefined {
    const found = [grant?.tokens.access_token, grant?.tokens.refresh_token, grant?.client.client_secret];
    const secrets = found.filter((secret): secret is string => (secret?.length ?? 0) >= MIN_SECRET);
    this.#secrets = [...new Set([...secrets, ...this.#secrets])].slice(0, MAX_SECRETS);
    return grant;
  }

  /** Some writers of JSON put a backslash before each slash. */
  #hide(text: string): string {
    const forms = this.#secrets.flatMap((secret) => [secret, secret.replaceAll("/", "\\/")]);
    return forms.reduce((rest, secret) => rest.replaceAll(secret, "[redacted:MCP_TOKEN]"), text);
  }
}
