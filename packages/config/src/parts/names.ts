const SHORT = /^(local|docker|vm)$|^(docker):./;

/** `local`, `docker` and `vm` are short for our packages. */
export function sandbox_package<Use>(use: Use): Use | string {
  const [, name, with_image] = (typeof use === "string" && SHORT.exec(use)) || [];
  return name || with_image ? `@downcity/sandbox-${name ?? with_image}` : use;
}

/** `docker:<image>` names the image too, as a flag has no room for options. */
export function short_options(use: unknown): { image: string } | undefined {
  return typeof use === "string" && use.startsWith("docker:") ? { image: use.slice("docker:".length) } : undefined;
}

export const FEDERATION = "@downcity/federation";
export const ISOLATOR = "@downcity/sandbox-vm/plugin";
