// What a sign-in gives, and the two things that the authorisation server does with it later: refresh and revoke.
import {
  type OAuthClientInformationMixed,
  type OAuthDiscoveryState,
  OAuthError,
  OAuthErrorCode,
  type OAuthTokens,
  refreshAuthorization,
  selectClientAuthMethod,
} from "@modelcontextprotocol/client";

/** `discovery` is kept, so the tokens go back only to the authorisation server that issued them. */
export interface Grant {
  discovery: OAuthDiscoveryState;
  client: OAuthClientInformationMixed;
  tokens: OAuthTokens;
  /** Milliseconds since 1970. */
  issued_at: number;
}

/** Under the minute that another process waits for the storage's lock. */
const TIMEOUT_MS = 20_000;
const ENDED: string[] = [OAuthErrorCode.InvalidGrant, OAuthErrorCode.InvalidClient, OAuthErrorCode.UnauthorizedClient];

/** For the authorisation server, which gets none of the MCP server's `headers`. */
export const oauth_fetch = (url: string | URL, init?: RequestInit) =>
  fetch(url, { ...init, signal: AbortSignal.timeout(TIMEOUT_MS) });

export function has_expired({ tokens, issued_at }: Grant): boolean {
  return tokens.expires_in !== undefined && Date.now() >= issued_at + tokens.expires_in * 1000;
}

/** Undefined if the grant has ended. It throws if the authorisation server only failed, since the grant may still hold. */
export async function refresh(grant: Grant): Promise<Grant | undefined> {
  const { discovery, client, tokens } = grant;
  if (!tokens.refresh_token) return undefined;
  try {
    const fresh = await refreshAuthorization(discovery.authorizationServerUrl, {
      metadata: discovery.authorizationServerMetadata,
      resource: discovery.resourceMetadata?.resource,
      clientInformation: client,
      refreshToken: tokens.refresh_token,
      fetchFn: oauth_fetch,
    });
    return { ...grant, tokens: { scope: tokens.scope, ...fresh }, issued_at: Date.now() };
  } catch (error) {
    if (error instanceof OAuthError && ENDED.includes(error.code)) return undefined;
    throw error;
  }
}

/** RFC 7009. Says whether the server took the tokens back. */
export async function revoke({ discovery, client, tokens }: Grant): Promise<boolean> {
  const metadata = Object(discovery.authorizationServerMetadata);
  // A token is sent in the clear only to where tokens already go that way, which the SDK allows on loopback alone.
  const endpoint = URL.parse(metadata.revocation_endpoint);
  if (!endpoint || (endpoint.protocol !== "https:" && endpoint.origin !== URL.parse(metadata.token_endpoint)?.origin))
    return false;

  const { client_id, client_secret = "" } = client;
  const method = selectClientAuthMethod(client, metadata.token_endpoint_auth_methods_supported ?? []);
  const basic = Buffer.from(`${client_id}:${client_secret}`).toString("base64");
  const headers: Record<string, string> = method === "client_secret_basic" ? { authorization: `Basic ${basic}` } : {};
  const send = async (token: string) => {
    const body = new URLSearchParams({ token, client_id, ...(method === "client_secret_post" && { client_secret }) });
    const response = await oauth_fetch(endpoint, { method: "POST", redirect: "error", headers, body });
    await response.body?.cancel();
    return response.ok;
  };
  const sent = [tokens.refresh_token ?? [], tokens.access_token].flat().map((token) => send(token).catch(() => false));
  return (await Promise.all(sent)).every(Boolean);
}
