import { inspect } from "node:util";
import { Embassy } from "@downcity/federation";
import { expect, test } from "vitest";
import { json_server } from "./server.ts";

const TOKEN = "tok/3f9a+secret=";
const INPUT = {
  model: "jev-latest",
  state: { type: "text", text: "你好" },
  questions: [{ id: "fixer", type: "boolean", instructions: "Reply?" }],
};
const ANSWERS = { answers: [{ question_id: "fixer", value: true, probability: 0.9 }] };

async function federation(answer, options = {}) {
  const server = await json_server(answer);
  const embassy = new Embassy({ federation_url: server.url, user_token: TOKEN, ...options });
  return { ...server, embassy, decide: (signal) => embassy.user.ai.decision(INPUT, signal) };
}

/** The error of a call, checked for the token down to its causes. */
async function failure(call) {
  const error = await call.then(
    () => expect.unreachable(),
    (thrown) => thrown,
  );
  expect(inspect(error, { depth: 10, showHidden: true })).not.toContain("3f9a");
  return error;
}

test("posts the request and the model with the bearer token, under the URL's path", async () => {
  const { url, requests } = await json_server(() => [200, `\uFEFF${JSON.stringify(ANSWERS)}`]);
  const embassy = new Embassy({ federation_url: `${url}/base/`, user_token: `\uFEFF${TOKEN}\r\n` });
  expect(await embassy.user.ai.decision(INPUT)).toEqual(ANSWERS);
  expect(requests).toMatchObject([
    { method: "POST", url: "/base/v1/ai/decision", headers: { authorization: `Bearer ${TOKEN}` }, body: INPUT },
  ]);
  expect(inspect(embassy, { depth: 10, showHidden: true }) + JSON.stringify(embassy)).not.toContain("3f9a");
});

test.each([undefined, "", " \n"])("a token of %j is an error at the call, not before", async (user_token) => {
  const { decide, requests } = await federation(() => [200, ANSWERS], { user_token });
  expect(await failure(decide())).toMatchObject({ code: "FEDERATION_TOKEN_MISSING" });
  expect(requests).toEqual([]);
});

test("a token that fits no header is refused without being quoted", async () => {
  const { decide } = await federation(() => [200, ANSWERS], { user_token: "3f9a\nsecret" });
  expect((await failure(decide())).code).toBe("INVALID_OPTION");
});

test.each([
  [401, { error: `bad token ${TOKEN}` }, "FEDERATION_UNAUTHORIZED", /401.*bad token \[redacted\].*user_token/],
  [403, `${TOKEN.replace("/", "\\/")} ${encodeURIComponent(TOKEN)}`, "FEDERATION_UNAUTHORIZED", /403/],
  [422, { error: "no model jev-0" }, "FEDERATION_REJECTED", /422.*no model jev-0/],
  [503, `${"x".repeat(290)}${TOKEN}`, "FEDERATION_FAILED", /503.*Try again later/],
  [200, `<html>\n${TOKEN}</html>`, "FEDERATION_BAD_RESPONSE", /not JSON \(<html> \[redacted\]/],
  [200, "", "FEDERATION_BAD_RESPONSE", /not JSON/],
  [200, "null", "FEDERATION_BAD_RESPONSE", /no `answers`/],
])("status %i with body %j gives %s", async (status, body, code, message) => {
  const { decide } = await federation(() => [status, body]);
  const error = await failure(decide());
  expect(error.code).toBe(code);
  expect(error.message).toMatch(message);
});

test("a redirect is not followed", async () => {
  const other = await json_server(() => [200, ANSWERS]);
  const { decide } = await federation(() => [307, "", { location: other.url }]);
  expect((await failure(decide())).message).toMatch(/307.*Check federation_url/);
  expect(other.requests).toEqual([]);
});

test.each(["before the call", "before the answer", "within the body"])("an abort %s ends the call", async (when) => {
  const controller = new AbortController();
  const abort = () => controller.abort("enough");
  const { decide } = await federation(({ response }) => {
    if (when === "within the body") response.write("{", () => setTimeout(abort, 20));
    else abort();
  });
  if (when === "before the call") abort();
  expect(await failure(decide(controller.signal))).toMatchObject({ code: "FEDERATION_ABORTED", cause: "enough" });
});

test("silence, an answer that is too long and a dropped connection each say what happened", async () => {
  const silent = await federation(() => undefined, { timeout_ms: 30 });
  expect((await failure(silent.decide())).code).toBe("FEDERATION_TIMEOUT");
  const long = await federation(({ response }) => void response.write("x".repeat(2000)), { max_response_bytes: 1000 });
  expect((await failure(long.decide())).message).toMatch(/over 1000 bytes/);
  const garbled = await federation(({ response }) => void response.socket.end(`garbage ${TOKEN}\r\n\r\n`));
  expect((await failure(garbled.decide())).code).toBe("FEDERATION_UNREACHABLE");
});

test.each([
  undefined,
  { federation_url: TOKEN },
  { federation_url: "ftp://127.0.0.1" },
  { federation_url: "http://user:3f9a@127.0.0.1" },
  { federation_url: "http://127.0.0.1/?token=3f9a" },
  { federation_url: "http://127.0.0.1", token: TOKEN },
  { federation_url: "http://127.0.0.1", timeout_ms: TOKEN },
])("the options %j are refused", async (options) => {
  expect((await failure(Promise.try(() => new Embassy(options)))).code).toBe("INVALID_OPTION");
});
