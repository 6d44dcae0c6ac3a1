// An MCP server behind the official SDK's authorisation server, each on a loopback port of its own.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { DemoInMemoryAuthProvider } from "@modelcontextprotocol/sdk/examples/server/demoInMemoryOAuthProvider.js";
import { InvalidGrantError, InvalidTokenError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import {
  createOAuthMetadata,
  getOAuthProtectedResourceMetadataUrl,
  mcpAuthMetadataRouter,
  mcpAuthRouter,
} from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import express from "express";

/** The SDK's demo provider has no refresh tokens. Each of these is good for one use. */
class Provider extends DemoInMemoryAuthProvider {
  refresh_tokens = new Map();
  issued = [];
  refreshes = 0;
  expires_in = 3600;
  is_down = false;

  async exchangeAuthorizationCode(...request) {
    return this.#with_refresh(await super.exchangeAuthorizationCode(...request));
  }

  async exchangeRefreshToken(_client, token, _scopes, resource) {
    if (this.is_down) throw new Error("down");
    const old = this.refresh_tokens.get(token);
    if (!this.refresh_tokens.delete(token) || !this.validateResource(resource)) throw new InvalidGrantError(token);
    this.refreshes++;
    const access_token = randomUUID();
    this.tokens.set(access_token, { ...old, token: access_token });
    return this.#with_refresh({ access_token, token_type: "bearer" });
  }

  verifyAccessToken(token) {
    return super.verifyAccessToken(token).catch(() => Promise.reject(new InvalidTokenError("expired")));
  }

  async revokeToken(_client, { token }) {
    this.tokens.delete(token);
    this.refresh_tokens.delete(token);
  }

  #with_refresh(tokens) {
    const refresh_token = randomUUID();
    this.refresh_tokens.set(refresh_token, this.tokens.get(tokens.access_token));
    this.issued.push(tokens.access_token, refresh_token);
    return { ...tokens, refresh_token, expires_in: this.expires_in };
  }
}

async function listen() {
  const app = express();
  const server = app.listen(0, "127.0.0.1");
  await once(server, "listening");
  return { app, server, origin: `http://127.0.0.1:${server.address().port}` };
}

export async function signed_server() {
  const [issuer, resource] = [await listen(), await listen()];
  const url = new URL("/mcp", resource.origin);
  const provider = new Provider((asked) => asked?.href === url.href);
  const unlimited = { rateLimit: false };
  const options = { provider, issuerUrl: new URL(issuer.origin), scopesSupported: ["read", "write"] };
  const seen = { issuer_headers: [], scopes: ["read"], token: undefined };
  issuer.app.use((request, _response, next) => {
    seen.issuer_headers.push(...Object.keys(request.headers));
    next();
  });
  issuer.app.use(mcpAuthRouter({ ...options, tokenOptions: unlimited, clientRegistrationOptions: unlimited }));

  const handle = toNodeHandler(
    createMcpHandler(() => {
      const server = new McpServer({ name: "signed", version: "1" });
      server.registerTool("whoami", {}, () => ({ content: [{ type: "text", text: `You hold ${seen.token}.` }] }));
      return server;
    }),
  );
  const resourceMetadataUrl = getOAuthProtectedResourceMetadataUrl(url);
  resource.app.use(mcpAuthMetadataRouter({ oauthMetadata: createOAuthMetadata(options), resourceServerUrl: url }));
  resource.app.all("/mcp", (request, response) =>
    requireBearerAuth({ verifier: provider, requiredScopes: seen.scopes, resourceMetadataUrl })(
      request,
      response,
      () => {
        seen.token = request.auth.token;
        if (seen.is_broken) return response.status(500).end(`Cannot serve ${seen.token}`);
        return handle(request, response);
      },
    ),
  );
  const close = () => {
    for (const { server } of [issuer, resource]) server.close().closeAllConnections();
  };
  return { url: url.href, provider, seen, close };
}
