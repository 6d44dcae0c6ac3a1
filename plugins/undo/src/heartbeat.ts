import { utimesSync } from "node:fs";
import { unless_failed } from "./tree/paths.ts";

/** Touches a file now and then at every interval, so that other processes can tell that this one is running. */
export function start_heartbeat(file: string, interval_ms: number): NodeJS.Timeout {
  const touch = () => unless_failed(() => utimesSync(file, new Date(), new Date()));
  touch();
  return setInterval(touch, interval_ms).unref();
}
