// Test runners rewrite `import()`, which hides it from Node's hooks. They leave alone a file that is loaded by `require`.
export const native_import = (url: string): Promise<Record<string, unknown>> => import(url);
