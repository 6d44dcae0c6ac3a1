export { type ConfigOptions, revoke_trust, trust_config } from "./config-file.ts";
export { find_config } from "./file/source.ts";
export { type AgentConfig, type Config, define_config, type EnvReference, type GroupConfig } from "./file/types.ts";
export type { Host, HostAgent, HostGroup } from "./host.ts";
export { load_host } from "./load-host.ts";
export type { LoadHostOptions } from "./load-options.ts";
export { prepare_model } from "./parts/models.ts";
export type { OnTrust, TrustChange, TrustRequest } from "./trust/trust.ts";
