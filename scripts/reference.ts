// Writes docs/reference/ from the types and comments of what each package exports. With `--check` it writes nothing, and
// fails if a page is out of date.
import { existsSync, globSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import ts from "typescript";

const ROOT = join(import.meta.dirname, "..");
const FOLDER = join(ROOT, "docs/reference");
/** Only our own packages import these. */
const INTERNAL = /^downcity$|\/package\.json$|^@downcity\/workspace\/(checks|async|home|screen|memory)$/;
/** A name that several entry points export is described at the first of them. */
const FIRST = ["plugin-api", "workspace/protocol", "workspace", "agent"].map((name) => `@downcity/${name}`);

interface Entry {
  name: string;
  file: string;
  description: string;
}

function read_entries(): Entry[] {
  const entries = globSync(join(ROOT, "{packages,plugins}/*/package.json")).flatMap((path) => {
    const manifest = JSON.parse(readFileSync(path, "utf8"));
    return Object.entries<Record<string, string>>(manifest.private ? {} : (manifest.exports ?? {})).map(
      ([key, to]) => ({
        name: manifest.name + key.slice(1),
        file: join(dirname(path), to["@downcity/source"] ?? ""),
        description: key === "." ? manifest.description : "",
      }),
    );
  });
  const rank = ({ name }: Entry) => (FIRST.includes(name) ? FIRST.indexOf(name) : FIRST.length);
  return entries
    .filter(({ name }) => !INTERNAL.test(name))
    .sort((a, b) => rank(a) - rank(b) || (a.name < b.name ? -1 : 1));
}

const entries = read_entries();
const { options } = ts.parseJsonConfigFileContent({ extends: "./tsconfig.json" }, ts.sys, ROOT);
const program = ts.createProgram(
  entries.map(({ file }) => file),
  options,
);
const checker = program.getTypeChecker();
/** Where each name is described. */
const places = new Map<ts.Symbol, { entry: Entry; name: string }>();

const page_of = ({ name }: Entry) => `${name.replace("@downcity/", "").replaceAll("/", "-")}.md`;
const resolved = (symbol: ts.Symbol) =>
  symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
const is_ours = (node: ts.Node) => !node.getSourceFile().fileName.includes("/node_modules/");
const comment_of = (symbol: ts.Symbol) => ts.displayPartsToString(symbol.getDocumentationComment(checker));
const is_internal = (symbol: ts.Symbol) => symbol.getJsDocTags().some(({ name }) => name === "internal");
const is_internal_tag = ({ tagName }: ts.JSDocTag) => tagName.text === "internal";
const code_block = (text: string) => `\`\`\`ts\n${text}\n\`\`\``;
const cell = (text: string) => text.replace(/\s+/g, " ").replaceAll("|", "\\|");
const code_cell = (text: string) => text && (text.includes("`") ? `\`\` ${cell(text)} \`\`` : `\`${cell(text)}\``);

function link_to(symbol: ts.Symbol): string {
  const { entry, name } = places.get(symbol) as { entry: Entry; name: string };
  return `[\`${name}\`](${page_of(entry)}#${name.toLowerCase()})`;
}

/** Gives a place to each type of ours that a node names, so that a reader can look it up though it is not exported. */
function text_of(node: ts.Node, entry: Entry): string {
  const visit = (child: ts.Node): void => {
    const named = ts.isTypeReferenceNode(child) && checker.getSymbolAtLocation(child.typeName);
    const symbol = named ? resolved(named) : undefined;
    const is_type = symbol && symbol.flags & (ts.SymbolFlags.Interface | ts.SymbolFlags.TypeAlias);
    if (is_type && symbol.declarations?.every(is_ours) && !places.has(symbol))
      places.set(symbol, { entry, name: symbol.name });
    child.forEachChild(visit);
  };
  visit(node);
  return node.getText();
}

const without_comments = (text: string) => text.replace(/\/\*\*.*?\*\/|^\s*\/\/.*?$/gms, "");

function signature_of(node: ts.SignatureDeclaration, entry: Entry): string {
  const type_of = (part: ts.ParameterDeclaration) =>
    part.type ? text_of(part.type, entry) : checker.typeToString(checker.getTypeAtLocation(part));
  const parameters = node.parameters.map((part) => {
    const name = `${part.dotDotDotToken ? "..." : ""}${ts.isIdentifier(part.name) ? part.name.text : "options"}`;
    return `${name}${part.questionToken || part.initializer ? "?" : ""}: ${type_of(part)}`;
  });
  const inferred = () =>
    checker.typeToString((checker.getSignatureFromDeclaration(node) as ts.Signature).getReturnType());
  const result = ts.isConstructorDeclaration(node) ? "" : `: ${node.type ? text_of(node.type, entry) : inferred()}`;
  const generics = node.typeParameters ? `<${node.typeParameters.map(({ name }) => name.text).join(", ")}>` : "";
  return without_comments(`${generics}(${parameters.join(", ")})${result}`);
}

/** A number in a table of limits, or what a zod schema gives to `default`. */
function default_of(node: ts.Node): string {
  if (!ts.isPropertyAssignment(node)) return "";
  let value = node.initializer;
  if (/^[\d_. */]+$/.test(value.getText())) return value.getText();
  while (ts.isCallExpression(value) && ts.isPropertyAccessExpression(value.expression)) {
    if (value.expression.name.text === "default") return value.arguments[0]?.getText() ?? "";
    value = value.expression.expression;
  }
  return "";
}

function row_of(member: ts.Symbol, node: ts.Declaration, entry: Entry): string[] {
  const name = `${member.name.replace(/^__@(\w+)@\d+$/, "[Symbol.$1]")}${member.flags & ts.SymbolFlags.Optional ? "?" : ""}`;
  const written = (node as ts.PropertySignature).type;
  const is_method = ts.isMethodSignature(node) || ts.isMethodDeclaration(node);
  const inferred = () =>
    checker.typeToString(checker.getTypeOfSymbol(member), undefined, ts.TypeFormatFlags.NoTruncation);
  const type = is_method
    ? (member.declarations ?? []).map((each) => signature_of(each as ts.MethodSignature, entry)).join("; ")
    : without_comments(written ? text_of(written, entry) : inferred());
  const shown = name.endsWith("?") ? type.replace(/ \| undefined$/, "") : type;
  return [code_cell(name), code_cell(shown), code_cell(default_of(node)), cell(comment_of(member))];
}

/** The members of a type. Those that it has from another described type are left to that one. */
function members_of(type: ts.Type, entry: Entry, own?: ts.Symbol): string[] {
  const bases = new Set<ts.Symbol>();
  const rows = type.getProperties().flatMap((member) => {
    const [node] = member.declarations ?? [];
    if (!node || !is_ours(node) || member.name.startsWith("#") || is_internal(member)) return [];
    if (ts.getCombinedModifierFlags(node) & ts.ModifierFlags.NonPublicAccessibilityModifier) return [];
    const holder = ts.isInterfaceDeclaration(node.parent) && checker.getSymbolAtLocation(node.parent.name);
    const is_whole = (base: ts.Symbol) =>
      checker
        .getDeclaredTypeOfSymbol(base)
        .getProperties()
        .every(({ name }) => type.getProperty(name));
    if (!holder || holder === own || !places.has(holder) || !is_whole(holder)) return [row_of(member, node, entry)];
    bases.add(holder);
    return [];
  });
  const columns = [0, 1, 2, 3].filter((column) => rows.some((row) => row[column]));
  const lines = [["Member", "Type", "Default", "Meaning"], Array(4).fill("---"), ...rows].map(
    (row) => `| ${columns.map((column) => row[column]).join(" | ")} |`,
  );
  return [
    bases.size > 0 ? `It has the members of ${[...bases].map(link_to).join(", ")}.` : "",
    rows.length > 0 ? lines.join("\n") : "",
  ];
}

/** False for an instance of a class that is not exported, which only our own code can have. */
function can_be_given(parameter: ts.ParameterDeclaration): boolean {
  const symbol = checker.getTypeAtLocation(parameter).getSymbol();
  return !symbol || !(symbol.flags & ts.SymbolFlags.Class) || places.has(symbol);
}

/** The table for a union of texts that have a comment each. */
function values_of({ type }: ts.TypeAliasDeclaration): string | undefined {
  const values = [...type.getFullText().matchAll(/\/\*\*(.*?)\*\/\s*\| "(\w+)"/gs)];
  if (!ts.isUnionTypeNode(type) || values.length !== type.types.length) return undefined;
  const rows = values.map(
    ([, comment = "", value]) => `| \`${value}\` | ${cell(comment.replace(/^ *\*/gm, "").trim())} |`,
  );
  return ["| Value | Meaning |", "| --- | --- |", ...rows].join("\n");
}

function describe(symbol: ts.Symbol, name: string, entry: Entry): string[] {
  const declarations = symbol.declarations ?? [];
  const [node] = declarations as [ts.Declaration];
  if (ts.isFunctionDeclaration(node)) {
    const all = declarations.filter(ts.isFunctionDeclaration);
    const overloads = all.length > 1 ? all.filter(({ body }) => !body) : all;
    return [code_block(overloads.map((each) => `function ${name}${signature_of(each, entry)}`).join("\n"))];
  }
  if (ts.isTypeAliasDeclaration(node) && ts.isTypeQueryNode(node.type))
    return members_of(checker.getDeclaredTypeOfSymbol(symbol), entry);
  if (ts.isTypeAliasDeclaration(node))
    return [values_of(node) ?? code_block(text_of(node, entry).replace(/^export /, ""))];
  if (ts.isInterfaceDeclaration(node) || ts.isClassDeclaration(node)) {
    const made = ts.isClassDeclaration(node) ? node.members.find(ts.isConstructorDeclaration) : undefined;
    const is_public = made?.parameters.every(can_be_given) && !ts.getJSDocTags(made).some(is_internal_tag);
    const start = made && is_public ? code_block(`new ${name}${signature_of(made, entry)}`) : "";
    return [start, ...members_of(checker.getDeclaredTypeOfSymbol(symbol), entry, symbol)];
  }
  // A plugin is a function of its options.
  const type = checker.getTypeOfSymbol(symbol);
  const [taken] = ts.isExportAssignment(node) ? (type.getCallSignatures()[0]?.parameters ?? []) : [];
  if (!taken) return [code_block(`const ${name}: ${checker.typeToString(type)}`)];
  const table = members_of(checker.getTypeOfSymbol(taken).getNonNullableType(), entry);
  return [table.some(Boolean) ? "Use it as it is, or call it with these options." : "It has no options.", ...table];
}

function exports_of(entry: Entry): [ts.Symbol, string][] {
  const module = checker.getSymbolAtLocation(program.getSourceFile(entry.file) as ts.SourceFile) as ts.Symbol;
  const all = checker.getExportsOfModule(module).map((each): [ts.Symbol, string] => [resolved(each), each.name]);
  const is_value = (symbol: ts.Symbol) => Number(symbol.valueDeclaration !== undefined);
  return all
    .filter(([symbol]) => !is_internal(symbol))
    .sort(([a, first], [b, second]) => is_value(b) - is_value(a) || first.localeCompare(second, "en"));
}

function page(entry: Entry): string {
  const elsewhere = exports_of(entry).flatMap(([symbol]) =>
    places.get(symbol)?.entry === entry ? [] : link_to(symbol),
  );
  const parts = [
    `# ${entry.name}`,
    entry.description,
    elsewhere.length > 0 ? `It also exports ${elsewhere.join(", ")}.` : "",
  ];
  // Describing a name may add to `places`, and a Map's loop reaches what is added.
  for (const [symbol, { name, entry: own }] of places)
    if (own === entry) parts.push(`## ${name}`, comment_of(symbol), ...describe(symbol, name, entry));
  return `${parts.filter(Boolean).join("\n\n")}\n`;
}

for (const entry of entries)
  for (const [symbol, name] of exports_of(entry)) if (!places.has(symbol)) places.set(symbol, { entry, name });

const index = [
  "# API reference",
  "`npm run reference` writes these pages from the types and their comments. Change those, and not the pages.",
  entries.map((entry) => `- [\`${entry.name}\`](${page_of(entry)})`).join("\n"),
];
const pages = [["README.md", `${index.join("\n\n")}\n`], ...entries.map((entry) => [page_of(entry), page(entry)])];
const files = pages.map(([name = "", text = ""]) => ({ path: join(FOLDER, name), text }));

if (process.argv.includes("--check")) {
  const stale = files.filter(({ path, text }) => !existsSync(path) || readFileSync(path, "utf8") !== text);
  for (const { path } of stale) console.error(`${path} is out of date. Run \`npm run reference\`.`);
  process.exitCode = Number(stale.length > 0);
} else {
  rmSync(FOLDER, { recursive: true, force: true });
  mkdirSync(FOLDER);
  for (const { path, text } of files) writeFileSync(path, text);
}
