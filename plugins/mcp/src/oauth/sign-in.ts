// The authorisation code flow with PKCE, in two halves. What the second needs is stored, so another process can finish.
import { randomUUID } from "node:crypto";
import { DowncityError, message_of, type PluginStorage } from "@downcity/plugin-api";
import {
  auth,
  computeScopeUnion,
  exchangeAuthorization,
  type OAuthClientProvider,
  validateAuthorizationResponseIssuer,
} from "@modelcontextprotocol/client";
import type { OAuthOptions } from "../options.ts";
import { type Callback, listen_for_callback } from "./callback.ts";
import { type Grant, oauth_fetch } from "./grant.ts";

const LIFETIME_MS = 10 * 60_000;

interface Attempt extends Pick<Grant, "discovery" | "client"> {
  state: string;
  verifier: string;
  redirect_url: string;
  scope: string | undefined;
  expires_at: number;
}

/** The account that is signed in to. */
export interface SignInTarget {
  name: string;
  url: string;
  settings: OAuthOptions;
  storage: PluginStorage;
  key: string;
  how_to_sign_in: string;
  challenge: { scope?: string; resourceMetadataUrl?: URL } | undefined;
  grant(): Promise<Grant | undefined>;
  save(grant: Grant): Promise<void>;
  reason_of(error: unknown): string;
}

export class SignIn {
  readonly #account: SignInTarget;
  readonly #key: string;
  #stop: (() => void) | undefined;

  constructor(account: SignInTarget) {
    this.#account = account;
    this.#key = `${account.key}-attempt`;
  }

  /** Returns the page to open. `on_return` is called if the browser comes back to this process. */
  async begin(on_return: (outcome: Promise<void>) => Promise<void>): Promise<string> {
    const { settings, storage } = this.#account;
    const state = randomUUID();
    let callback: Callback | undefined;
    try {
      this.stop();
      callback = await listen_for_callback(settings.callback_port, async (query) => {
        if (query.get("state") !== state) return undefined;
        const outcome = this.#finish(query);
        await on_return(outcome).catch(() => {});
        return outcome.then(() => "You are signed in. You can close this page.", message_of);
      });
      const { link, attempt } = await this.#authorize(state, callback.redirect_url);
      await storage.set(this.#key, attempt);
      this.stop();
      const { close } = callback;
      const timer = setTimeout(close, LIFETIME_MS).unref();
      this.#stop = () => {
        clearTimeout(timer);
        close();
      };
      return link;
    } catch (error) {
      callback?.close();
      const is_registration = /registration/i.test(message_of(error));
      throw this.#failure(
        error,
        is_registration ? "Register a client there, and give it as `oauth.client_id`." : undefined,
      );
    }
  }

  /** `address` is where the browser was sent at the end. */
  finish(address: string): Promise<void> {
    return this.#finish(URL.parse(address)?.searchParams ?? new URLSearchParams());
  }

  /** Stops listening for the browser. */
  stop(): void {
    this.#stop?.();
    this.#stop = undefined;
  }

  async cancel(): Promise<void> {
    this.stop();
    await this.#account.storage.delete(this.#key);
  }

  /** The SDK finds the authorisation server and registers a client. Each attempt has its own port, and so its own client. */
  async #authorize(state: string, redirect_url: string): Promise<{ link: string; attempt: Attempt }> {
    const { url, settings, challenge } = this.#account;
    const { client_id, client_secret } = settings;
    const before = await this.#account.grant();
    const attempt: Partial<Attempt> = { state, redirect_url, expires_at: Date.now() + LIFETIME_MS };
    let link: URL | undefined;
    const provider: OAuthClientProvider = {
      redirectUrl: redirect_url,
      clientMetadata: {
        client_name: "Downcity",
        redirect_uris: [redirect_url],
        grant_types: ["authorization_code", "refresh_token"],
        response_types: ["code"],
        token_endpoint_auth_method: "none",
      },
      sdkLogger: {},
      state: () => state,
      clientInformation: () => (client_id ? { client_id, client_secret } : undefined),
      saveClientInformation: (client) => void Object.assign(attempt, { client }),
      saveDiscoveryState: (discovery) => void Object.assign(attempt, { discovery }),
      saveCodeVerifier: (verifier) => void Object.assign(attempt, { verifier }),
      codeVerifier: () => attempt.verifier ?? "",
      tokens: () => undefined,
      saveTokens() {},
      redirectToAuthorization(page) {
        link = page;
      },
    };
    await auth(provider, {
      serverUrl: url,
      scope: settings.scope ?? computeScopeUnion(before?.tokens.scope, challenge?.scope),
      resourceMetadataUrl:
        challenge?.resourceMetadataUrl ?? URL.parse(before?.discovery.resourceMetadataUrl ?? "") ?? undefined,
      fetchFn: oauth_fetch,
    });
    if (!link || !/^https?:$/.test(link.protocol)) throw new Error("Its sign-in address is no web page");
    return { link: link.href, attempt: { ...attempt, scope: link.searchParams.get("scope") ?? undefined } as Attempt };
  }

  async #finish(query: URLSearchParams): Promise<void> {
    try {
      const attempt = await this.#account.storage.get<Attempt>(this.#key);
      if (!attempt || attempt.expires_at < Date.now()) throw new Error("No sign-in is waiting");
      if (query.get("state") !== attempt.state) throw new Error("That address is not from the latest sign-in");
      await this.cancel();

      const { discovery, client } = attempt;
      const metadata = discovery.authorizationServerMetadata;
      const iss = query.get("iss") ?? undefined;
      const issParameterSupported = Object(metadata).authorization_response_iss_parameter_supported === true;
      validateAuthorizationResponseIssuer({ iss, expectedIssuer: metadata?.issuer, issParameterSupported });
      const code = query.get("code");
      if (!code) throw new Error(query.get("error_description") ?? query.get("error") ?? "The address has no code");
      const tokens = await exchangeAuthorization(discovery.authorizationServerUrl, {
        metadata,
        iss,
        resource: discovery.resourceMetadata?.resource,
        clientInformation: client,
        authorizationCode: code,
        codeVerifier: attempt.verifier,
        redirectUri: attempt.redirect_url,
        fetchFn: oauth_fetch,
      });
      await this.#account.save({
        discovery,
        client,
        tokens: { scope: attempt.scope, ...tokens },
        issued_at: Date.now(),
      });
    } catch (error) {
      throw this.#failure(error);
    }
  }

  #failure(error: unknown, remedy = `To try again, type ${this.#account.how_to_sign_in}.`): DowncityError {
    const fault = `The sign-in to MCP server "${this.#account.name}" failed (${this.#account.reason_of(error)}).`;
    return new DowncityError("MCP_SIGN_IN_FAILED", `${fault} ${remedy}`);
  }
}
