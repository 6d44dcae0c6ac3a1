const SANDBOXES = ["local", "docker", "vm"];

/** `local`, `docker` and `vm` are short for our packages. */
export function sandbox_package<Use>(use: Use): Use | string {
  return SANDBOXES.includes(use as string) ? `@downcity/sandbox-${use}` : use;
}

export const FEDERATION = "@downcity/federation";
export const ISOLATOR = "@downcity/sandbox-vm/plugin";
