import { DowncityError } from "../../protocol/errors.ts";

export function sandbox_lost(): DowncityError {
  return new DowncityError(
    "SANDBOX_LOST",
    "The sandbox ended while the command ran: the command killed its supervisor, or the sandbox was stopped from " +
      "outside. The command may have partly run. The next one starts afresh.",
  );
}

export function sandbox_restarted(change: string): DowncityError {
  return new DowncityError(
    "SANDBOX_RESTARTED",
    `The command was ended because ${change}, and the sandbox had to restart to protect it. Run the command again.`,
  );
}

export function sandbox_closed(): DowncityError {
  return new DowncityError("SHELL_CLOSED", "The sandbox was closed. Enter the Workspace again.");
}
