/** The hook classes. They are there once any plugin has been set up: an Agent with none never loads them. */
export let tapable: typeof import("tapable");

export async function load_tapable(): Promise<void> {
  tapable ??= await import("tapable");
}
