import { DowncityError } from "@downcity/workspace/protocol";

/**
 * Has `fetch` follow HTTPS_PROXY, HTTP_PROXY and NO_PROXY, and drops its own limits of five minutes, so that
 * `stream_timeout_ms` alone says how long a model may be silent. The library loads with the first request.
 */
export function set_up_fetch(): void {
  const { fetch } = globalThis;
  let ready: Promise<void> | undefined;
  globalThis.fetch = async (...args) => {
    ready ??= import("undici").then(({ EnvHttpProxyAgent, setGlobalDispatcher }) => {
      const proxies = { httpProxy: proxy_in("http_proxy"), httpsProxy: proxy_in("https_proxy") };
      setGlobalDispatcher(new EnvHttpProxyAgent({ ...proxies, headersTimeout: 0, bodyTimeout: 0 }));
    });
    await ready;
    return fetch(...args);
  };
}

/** Other programs take a proxy's address without its scheme. */
function proxy_in(variable: string): string {
  const name = process.env[variable] ? variable : variable.toUpperCase();
  const given = process.env[name]?.trim();
  if (!given) return "";
  const url = given.includes("://") ? given : `http://${given}`;
  if (URL.canParse(url)) return url;
  // The value is left out, as it can hold a password.
  throw new DowncityError("INVALID_OPTION", `${name} is not an address. Write it as http://<host>:<port>.`);
}
