export type JsonValue = null | boolean | number | string | JsonValue[] | { [key: string]: JsonValue };
export type JsonSchema = { [keyword: string]: unknown };
export type Awaitable<T> = T | PromiseLike<T>;

export interface SchemaIssue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

export type SchemaResult<Output> =
  { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly SchemaIssue[] };

/** A validator in the Standard Schema format (https://standardschema.dev), such as any zod schema. */
export interface StandardSchema<Input = unknown, Output = Input> {
  readonly "~standard": {
    readonly version: 1;
    readonly vendor: string;
    readonly validate: (value: unknown) => SchemaResult<Output> | Promise<SchemaResult<Output>>;
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
    readonly jsonSchema?: { readonly input: (options: { readonly target: "draft-07" }) => JsonSchema };
  };
}

/** A validator, or a plain JSON Schema for input whose shape is only known at run time. */
export type Schema = StandardSchema | JsonSchema;

/** What a schema accepts. */
export type InputOf<S> = S extends StandardSchema<infer Input, unknown> ? Input : Record<string, unknown>;

/** What a schema gives back once it has validated a value. */
export type OutputOf<S> = [S] extends [StandardSchema<unknown, infer Output>] ? Output : Record<string, unknown>;
