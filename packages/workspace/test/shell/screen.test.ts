import { expect, test } from "vitest";
import { as_on_screen } from "../../src/shell/screen.ts";

test.each([
  ["colours", "\x1b[1;31mFAIL\x1b[0m a\n\x1b[38;2;1;2;3mb\x1b[m\n", "FAIL a\nb\n"],
  ["a link", "\x1b]8;;file:///a\x1b\\name\x1b]8;;\x1b\\\n", "name\n"],
  ["a title, and the reset of tput", "\x1b]0;title\x07a\x1b(B\x1b[m", "a"],
  ["CRLF", "a\r\n\r\nб\r\r\n", "a\n\nб\n"],
  ["a progress bar", "start\n10%\r50%\r100%\r\nend", "start\n100%\nend"],
  ["a line that was erased", "a\nwait\r\x1b[K", "a\n"],
  ["colours that erase to the line's end, as grep's do", "a \x1b[01;31m\x1b[Kb\x1b[m\x1b[K c\n", "a b c\n"],
  ["a spinner", "\x1b[?25l|\x1b[1G/\x1b[1G\x1b[0Kdone\n\x1b[?25h", "done\n"],
  ["backspaces", "N\bNA\bAME -\b\\\bok", "NAME ok"],
  ["lines drawn again", "top\na 1\nb 1\n\x1b[2A\x1b[2Ka 2\n\x1b[2Kb 2\n", "top\na 2\nb 2\n"],
  ["one line of several drawn again", "a 1\nb 1\n\x1b[2A\ra 2\x1b[2Bend", "a 2\nb 1\nend"],
  ["erasing below", "top\na\nb\n\x1b[2F\x1b[Jdone\n", "top\ndone\n"],
  ["clearing the screen", "error\n\x1b[2J\x1b[Hagain\n", "error\nagain\n"],
  ["moves past either end", "\x1b[9Aa\n\x1b[9999Bb", "a\nb"],
])("%s", (_, printed, shown) => {
  expect(as_on_screen(printed)).toBe(shown);
});
