/** Text to syntax tree, with PowerCenter's precedence. */
import { parseNumeric } from "./decimal.ts";
import { EvaluationError, ExpressionSyntaxError } from "./errors.ts";
import { ACTIONS, type Value } from "./value.ts";

export const MAX_LENGTH = 10_000;
export const MAX_DEPTH = 100;

export type Syntax = { readonly at: number } & (
  | { readonly kind: "literal"; readonly value: Value }
  | { readonly kind: "name"; readonly name: string }
  | { readonly kind: "call"; readonly name: string; readonly args: readonly Syntax[] }
  | { readonly kind: "unary"; readonly operator: string; readonly operand: Syntax }
  // A run of operators of one precedence is one node, so that a long `OR` list is not deep.
  | { readonly kind: "chain"; readonly first: Syntax; readonly rest: readonly (readonly [string, Syntax])[] }
);

interface Token {
  readonly kind: "number" | "text" | "quoted" | "word" | "symbol" | "end";
  readonly text: string;
  readonly at: number;
}

const CONSTANTS = new Map<string, Value>([
  ["TRUE", 1],
  ["FALSE", 0],
  ["NULL", null],
  ...ACTIONS.map((action) => [action.name, action] as const),
]);

/** From the loosest to the tightest. `NOT` is tighter than all of them. */
const LEVELS = [["OR"], ["AND"], ["=", "<>", "!=", "^="], ["<", "<=", ">", ">="], ["||"], ["+", "-"], ["*", "/", "%"]];

const WORD = String.raw`[\p{L}_][\p{L}\p{N}_$#@]*`;
const PATTERNS = [
  ["space", String.raw`\s+|(?:--|//)[^\r\n]*`],
  ["number", String.raw`(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?`],
  ["text", "'(?:[^']|'')*'"],
  ["quoted", '"[^"]+"'],
  ["word", String.raw`\$*${WORD}`],
  ["symbol", String.raw`<>|!=|\^=|<=|>=|\|\||[=<>+\-*/%(),]`],
] as const;
/** A numbered group for each pattern. Named groups take several times as long. */
const TOKEN = new RegExp(PATTERNS.map(([, pattern]) => `(${pattern})`).join("|"), "iuy");

const isOperatorWord = (word: string) => /^(?:AND|OR|NOT)$/i.test(word);

export const canNameVariable = (name: string): boolean =>
  new RegExp(`^${WORD}$`, "u").test(name) && !isOperatorWord(name) && !CONSTANTS.has(name.toUpperCase());

export function tokenize(source: string): Token[] {
  if (source.length > MAX_LENGTH) {
    throw new ExpressionSyntaxError(`the limit of ${MAX_LENGTH} characters is passed`, MAX_LENGTH);
  }
  const tokens: Token[] = [];
  for (let at = 0; at < source.length; at = TOKEN.lastIndex) {
    TOKEN.lastIndex = at;
    const match = TOKEN.exec(source);
    const kind = PATTERNS.find((_, index) => match?.[index + 1])?.[0];
    if (!match || !kind) {
      const [found = ""] = source.slice(at);
      const problem = `'"`.includes(found) ? "a quote is not closed" : `unexpected ${JSON.stringify(found)}`;
      throw new ExpressionSyntaxError(problem, at);
    }
    const text = match[0];
    if (kind === "word" && isOperatorWord(text)) tokens.push({ kind: "symbol", text: text.toUpperCase(), at });
    else if (kind !== "space") tokens.push({ kind, text, at });
  }
  return tokens;
}

/** Runs a step, and reports an `EvaluationError` from it as a syntax error at that position. */
export function atPosition<Result>(at: number, step: () => Result): Result {
  try {
    return step();
  } catch (error) {
    throw error instanceof EvaluationError ? new ExpressionSyntaxError(`it ${error.message}`, at) : error;
  }
}

class Parser {
  private readonly tokens: Token[];
  private readonly end: Token;
  private index = 0;
  private depth = 0;

  constructor(source: string) {
    this.tokens = tokenize(source);
    this.end = { kind: "end", text: "", at: source.length };
  }

  whole(): Syntax {
    const syntax = this.chain(0);
    if (this.next.kind !== "end") throw this.expected("an operator");
    return syntax;
  }

  private get next(): Token {
    return this.tokens[this.index] ?? this.end;
  }

  private take(symbols: readonly string[]): string | undefined {
    const { kind, text } = this.next;
    if (kind !== "symbol" || !symbols.includes(text)) return undefined;
    this.index++;
    return text;
  }

  private expected(what: string): ExpressionSyntaxError {
    const { kind, text, at } = this.next;
    const found = kind === "end" ? "the end" : JSON.stringify(text);
    return new ExpressionSyntaxError(`expected ${what} but found ${found}`, at);
  }

  private chain(level: number): Syntax {
    const operators = LEVELS[level];
    if (!operators) return this.nested();
    const first = this.chain(level + 1);
    const rest: [string, Syntax][] = [];
    for (let found = this.take(operators); found; found = this.take(operators))
      rest.push([found, this.chain(level + 1)]);
    return rest.length === 0 ? first : { kind: "chain", first, rest, at: first.at };
  }

  private nested(): Syntax {
    const { at } = this.next;
    if (this.depth++ > MAX_DEPTH)
      throw new ExpressionSyntaxError(`the limit of ${MAX_DEPTH} levels of nesting is passed`, at);
    const operator = this.take(["NOT", "-", "+"]);
    const syntax: Syntax = operator ? { kind: "unary", operator, operand: this.nested(), at } : this.operand();
    this.depth--;
    return syntax;
  }

  private operand(): Syntax {
    if (this.take(["("])) {
      const inner = this.chain(0);
      if (!this.take([")"])) throw this.expected('")"');
      return inner;
    }
    const { kind, text, at } = this.next;
    if (kind === "symbol" || kind === "end") throw this.expected("a value");
    this.index++;
    if (kind === "number") return { kind: "literal", value: atPosition(at, () => parseNumeric(text) ?? null), at };
    if (kind === "text") return { kind: "literal", value: text.slice(1, -1).replaceAll("''", "'"), at };
    if (kind === "quoted") return { kind: "name", name: text.slice(1, -1), at };
    if (this.take(["("])) return { kind: "call", name: text.toUpperCase(), args: this.arguments(), at };
    const value = CONSTANTS.get(text.toUpperCase());
    return value === undefined ? { kind: "name", name: text, at } : { kind: "literal", value, at };
  }

  private arguments(): Syntax[] {
    const args: Syntax[] = [];
    if (this.take([")"])) return args;
    do args.push(this.chain(0));
    while (this.take([","]));
    if (!this.take([")"])) throw this.expected('"," or ")"');
    return args;
  }
}

export const parse = (source: string): Syntax => new Parser(source).whole();
