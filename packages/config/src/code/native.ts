// Reached through `require`, which test runners leave to Node. They rewrite these two, and Node's hooks would see nothing.
export const native_import = (url: string): Promise<Record<string, unknown>> => import(url);
export const native_resolve = (specifier: string): string => import.meta.resolve(specifier);
