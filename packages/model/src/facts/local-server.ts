// Asks a server on this machine, or on its private network, what window it really gives a model.

export interface ServedModel {
  context_window: number;
  /** Set if the server drops the start of a request that is too long, and says nothing. It tells how to get more room. */
  truncates?: string;
}

const LOCAL =
  /^(localhost|\[::1\]|host\.docker\.internal|(127|10|192\.168|172\.(1[6-9]|2\d|3[01]))(\.\d+)+|.+\.local|[\w-]+)$/;
const ANSWER_MS = 5000;
const LOAD_MS = 300_000;
const OLLAMA_DEFAULT = 4096;
const RAISE_OLLAMA = "Start Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more, or set num_ctx in the model's Modelfile.";

export const is_local = (address: URL): boolean => LOCAL.test(address.hostname);

/** Undefined if the server does not say. Throws if it cannot be reached. */
export async function ask_server(address: URL, id: string, headers: object): Promise<ServedModel | undefined> {
  const base = `${address.origin}${address.pathname.replace(/\/$/, "")}`;
  const root = base.replace(/\/v1$/, "");
  // biome-ignore lint/suspicious/noExplicitAny: each server has a shape of its own, and `size` checks what is used
  const ask = async (url: string, body?: object, ms = ANSWER_MS): Promise<any> => {
    const post = body && { method: "POST", body: JSON.stringify(body) };
    const signal = AbortSignal.timeout(ms);
    const response = await fetch(url, { headers: { ...headers }, redirect: "manual", signal, ...post }).catch(
      (error) => (signal.aborted ? undefined : Promise.reject(error)),
    );
    return response?.ok ? response.json().catch(() => undefined) : void response?.body?.cancel();
  };
  const entry_in = (list: unknown) =>
    (Array.isArray(list) ? list : []).find((entry) => [id, `${id}:latest`].includes(entry?.id ?? entry?.name));

  const [listed, running] = await Promise.all([ask(`${base}/models`), ask(`${root}/api/ps`)]);
  if (Array.isArray(running?.models)) {
    const loaded = (answer: typeof running) => size(entry_in(answer?.models)?.context_length);
    let window = loaded(running);
    window ??= size(Number(/^num_ctx\s+(\d+)/m.exec((await ask(`${root}/api/show`, { model: id }))?.parameters)?.[1]));
    // Ollama settles the window when it loads a model, which a request with no prompt makes it do.
    if (!window && (await ask(`${root}/api/generate`, { model: id, stream: false }, LOAD_MS))) {
      window = loaded(await ask(`${root}/api/ps`));
    }
    return { context_window: window ?? OLLAMA_DEFAULT, truncates: RAISE_OLLAMA };
  }
  if (!Array.isArray(listed?.data)) return undefined;
  const entry = entry_in(listed.data);
  const context_window =
    // vLLM and SGLang, then llama.cpp, then LM Studio.
    size(entry?.max_model_len ?? entry?.context_length) ??
    size((await ask(`${root}/props`))?.default_generation_settings?.n_ctx) ??
    size(entry_in((await ask(`${root}/api/v0/models`))?.data)?.loaded_context_length);
  return context_window === undefined ? undefined : { context_window };
}

function size(value: unknown): number | undefined {
  return Number.isSafeInteger(value) && Number(value) > 0 ? Number(value) : undefined;
}
