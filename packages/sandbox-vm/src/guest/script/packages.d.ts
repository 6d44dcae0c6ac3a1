declare module "path-browserify" {
  const path: typeof import("node:path").posix;
  export default path;
}

// The trailing slash names the npm package, not Node's module.
declare module "assert/" {
  export { default } from "node:assert";
}

declare module "util/" {
  export * as default from "node:util";
}
