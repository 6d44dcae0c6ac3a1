// Takes card numbers out of prompts and tools' results before they are stored, so no request or summary can hold one.
import { DowncityError, define_plugin, is_downcity_error, map_text, message_of } from "@downcity/plugin-api";

/** Luhn's checksum, which every card number passes. */
function is_card(number: string): boolean {
  const digits = [...number.replace(/\D/g, "")].reverse().map(Number);
  const weighed = digits.map((digit, index) => (index % 2 === 0 ? digit : digit * 2 - (digit > 4 ? 9 : 0)));
  return weighed.reduce((sum, digit) => sum + digit, 0) % 10 === 0;
}

const CANDIDATE = /(?<!\d)(?:\d{13,19}|\d{4}[ -]\d{6}[ -]\d{4,5}|\d{4}(?:[ -]\d{4}){3})(?!\d)/g;
const redact = (text: string) => text.replace(CANDIDATE, (number) => (is_card(number) ? "[card]" : number));

export default define_plugin({
  name: "redact_cards",
  grants: ["before_prompt", "tool_hooks"],
  before_prompt: ({ query }) => ({ query: map_text(query, redact) }),
  async around_tool(_call, next) {
    const output = await next().catch((error) => {
      throw new DowncityError(is_downcity_error(error) ? error.code : "TOOL_FAILED", redact(message_of(error)));
    });
    return JSON.parse(JSON.stringify(output), (_key, value) => {
      if (typeof value === "number") return redact(String(value)) === String(value) ? value : "[card]";
      return typeof value === "string" ? redact(value) : value;
    });
  },
});
