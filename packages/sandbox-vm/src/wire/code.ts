/** What the host gives the isolate that runs one of the model's scripts. */
export interface CodeRequest {
  /** The body of an async function. */
  code: string;
  tools: { name: string; read_only: boolean }[];
}
