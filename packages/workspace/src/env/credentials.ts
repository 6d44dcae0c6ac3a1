// What counts as a secret in a variable. A password is masked wherever it occurs, so a value that is ordinary text,
// such as `production` or `changeme`, never counts.

/** The whole value of such a variable is a credential. */
const CREDENTIAL_NAME = /(SECRET|(SECRET|API|ACCESS|PRIVATE)_?KEY|PASS(WORD|WD|PHRASE)?|_PWD|TOKEN)$/i;
/** Such a variable may hold a credential, or a setting such as `SORT_KEY=created_at` or `AUTH_URL=…`. */
const RELATED_NAME = /KEY|TOKEN|SECRET|PASS|AUTH(?!OR$|OR_)|CREDENTIAL|SALT|DSN|WEBHOOK|PRIVATE|(^|_)PAT$/i;
const PUBLIC_NAME = /PUBLIC|PUBLISHABLE/i;

const PLACEHOLDER = new RegExp(
  `^(${`your my placeholder example sample dummy fake mock test testing change changeme changethis replace todo none
  not unused empty disabled default dev development local production secret password postgres mysql admin root ollama
  x+`.replace(/\s+/g, "|")})\\d*$`,
  "i",
);
const WORD = /^(\p{Lu}?\p{Ll}{1,15}|\p{Lu}{1,15}|\d{1,7}|.{0,3}|x+)$/u;
const LOCATION = /^(\w[\w+.-]*:\/\/|[.~]{1,2}\/|\$\{)/;
/** In `scheme://user:password@host`, and in a query or a connection string. */
const PASSWORD = /:\/\/[^\s/:@]*:([^\s/]+)@|(?:^|[;?&\s])(?:password|pwd|\w*key|\w*token|\w*secret)=([^\s;&]+)/gi;
/** Prefixes that services give their keys so that they can be recognised. */
const KNOWN_KEY = /^([sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|npm_|whsec_|AKIA)/;
const RUN = /[\w+/=-]{16,}/g;

const words_of = (value: string) => value.split(/[^\p{L}\p{N}]+/u).filter(Boolean);
const is_text = (value: string) => words_of(value).every((word) => WORD.test(word));
const is_random = (run: string) => !is_text(run) && (/\d/.test(run) || words_of(run).some((it) => it.length > 15));

/** One word, or a phrase such as `your-key-here`. */
function is_ordinary(value: string): boolean {
  const words = words_of(value);
  if (!words.every((word) => WORD.test(word) || PLACEHOLDER.test(word))) return false;
  return words.length < 2 || words.some((word) => PLACEHOLDER.test(word));
}

/**
 * The secrets in a variable that was found in a file or an environment. `is_declared` says that its name is known to
 * hold a secret, whatever it is like.
 */
export function credentials_in(name: string, value: string, is_declared = false): string[] {
  if (!is_declared && PUBLIC_NAME.test(name)) return [];
  const passwords = [...value.matchAll(PASSWORD)].map(([, in_url, in_query]) => in_url ?? in_query ?? "");
  const found = passwords.filter((password) => !is_ordinary(password) && !password.startsWith("$"));
  const is_one_piece = !LOCATION.test(value) && (/PASS/i.test(name) ? !value.includes("\n") : !/\s/.test(value));
  if (CREDENTIAL_NAME.test(name) && is_one_piece) return is_ordinary(value) ? found : [value, ...found];
  const runs = (value.match(RUN) ?? []).filter(is_random);
  if (!is_declared && !RELATED_NAME.test(name)) return [...found, ...runs.filter((run) => KNOWN_KEY.test(run))];
  // Of a URL or a path, the host and the folders are ordinary text.
  const is_located = LOCATION.test(value) || /^\/[^+=]*\.\w+$/.test(value);
  if (is_located) return [...found, ...runs.flatMap((run) => run.split(/[/=]/).filter(is_long_and_random))];
  const is_whole = is_one_piece && !is_text(value) && (is_declared || /^[^.]{16,}$/.test(value));
  return [...found, ...(is_whole ? [value] : runs)];
}

const is_long_and_random = (part: string) => part.length >= 16 && is_random(part);

/** Whether to mask a value that the user gave as a secret. A single word is masked only under a credential's name. */
export function is_maskable(name: string, value: string): boolean {
  if (words_of(value).length > 1 || !is_ordinary(value)) return true;
  return RELATED_NAME.test(name) && !PLACEHOLDER.test(value);
}

/**
 * Whether a variable is only a setting, such as `AWS_REGION=us-east-1`, though a config takes it from the environment.
 * @internal
 */
export function is_setting(name: string, value: string): boolean {
  const is_credential = CREDENTIAL_NAME.test(name) && is_maskable(name, value);
  return !is_credential && credentials_in(name, value, true).length === 0;
}
