/** Syntax tree to closures. Nothing here, or anywhere, runs an expression as JavaScript. */
import { BUILT_INS, type ChangeScope, ONLY_IN_SET } from "./built-ins.ts";
import { ExpressionSyntaxError } from "./errors.ts";
import { FUNCTIONS, type StrictFunction } from "./functions.ts";
import { HASHES } from "./hashes.ts";
import { BINARY, type Evaluator, type Operator, UNARY } from "./operators.ts";
import { atPosition, parse, type Syntax, tokenize } from "./parse.ts";
import { compare, EMPTY, isTrue, type Known, type Value } from "./value.ts";

export type { ChangeScope };

type Call = Extract<Syntax, { kind: "call" }>;
type Pair<Scope> = [Evaluator<Scope>, Evaluator<Scope>, ...Evaluator<Scope>[]];

interface LazyFunction {
  readonly least: number;
  readonly most: number;
  /** The number of arguments has been checked. */
  build<Scope>(args: Pair<Scope>): Evaluator<Scope>;
}

/** Unlike `=`, it finds NULL equal to NULL. */
function decode<Scope>([subject, ...args]: Pair<Scope>): Evaluator<Scope> {
  return (scope) => {
    const value = subject(scope);
    let index = 0;
    for (; index + 1 < args.length; index += 2) {
      const search = args[index]?.(scope) ?? null;
      if (value === null || search === null ? value === search : compare(value, search) === 0) break;
    }
    return args[index + 1 < args.length ? index + 1 : index]?.(scope) ?? null;
  };
}

function iif<Scope>([condition, then, otherwise = () => EMPTY]: Pair<Scope>): Evaluator<Scope> {
  return (scope) => (isTrue(condition(scope)) ? then(scope) : otherwise(scope));
}

/** A number after a list of text is PowerCenter's case flag, and 0 ignores case. */
function isIn<Scope>([subject, ...items]: Pair<Scope>): Evaluator<Scope> {
  return (scope) => {
    const value = subject(scope);
    const list = items.map((item) => item(scope));
    if (value === null) return null;
    const hasFlag = typeof value === "string" && typeof list.at(-1) === "number" && typeof list.at(-2) === "string";
    const ignoresCase = hasFlag && list.pop() === 0;
    const folded = (item: Known) => (ignoresCase && typeof item === "string" ? item.toLowerCase() : item);
    return Number(list.some((item) => item !== null && compare(folded(value), folded(item)) === 0));
  };
}

function isNull<Scope>([subject]: Pair<Scope>): Evaluator<Scope> {
  return (scope) => Number(subject(scope) === null);
}

const LAZY: Readonly<Record<string, LazyFunction>> = {
  DECODE: { least: 3, most: Number.POSITIVE_INFINITY, build: decode },
  IIF: { least: 2, most: 3, build: iif },
  IN: { least: 2, most: Number.POSITIVE_INFINITY, build: isIn },
  ISNULL: { least: 1, most: 1, build: isNull },
};

function functionOf({ name, args, at }: Call): LazyFunction | StrictFunction {
  const found = LAZY[name] ?? FUNCTIONS[name];
  if (!found) throw new ExpressionSyntaxError(`there is no function ${name}`, at);
  const { least, most } = found;
  if (args.length >= least && args.length <= most) return found;
  const range = most === least ? "" : Number.isFinite(most) ? ` to ${most}` : " or more";
  const expected = `${least}${range} argument${most > 1 ? "s" : ""}`;
  throw new ExpressionSyntaxError(`${name} takes ${expected}, not ${args.length},`, at);
}

function buildCall<Scope>(call: Call, args: Evaluator<Scope>[]): Evaluator<Scope> {
  const found = functionOf(call);
  if ("build" in found) return found.build(args as Pair<Scope>);
  const format = args.length > 1 ? call.args.at(-1) : undefined;
  if (format?.kind === "literal" && typeof format.value === "string") {
    const text = format.value;
    atPosition(format.at, () => found.checkFormat?.(text));
  }
  return (scope) => {
    const values = args.map((arg) => arg(scope));
    return values.includes(null) ? null : found.run(...(values as Known[]));
  };
}

function buildChain<Scope>(
  first: Evaluator<Scope>,
  rest: { operate: Operator; right: Evaluator<Scope> }[],
): Evaluator<Scope> {
  const [only] = rest;
  if (only && rest.length === 1) {
    const { operate, right } = only;
    return (scope) => operate(first(scope), right, scope);
  }
  return (scope) => rest.reduce<Value>((left, { operate, right }) => operate(left, right, scope), first(scope));
}

/**
 * Throws `ExpressionSyntaxError`. `resolve` says how each column or variable is read. A hash takes a column
 * `asWritten`, so that its result does not depend on whether a file declares the column's type.
 */
export function compile<Scope extends ChangeScope>(
  source: string,
  resolve: (name: string, asWritten: boolean) => Evaluator<Scope>,
): Evaluator<Scope> {
  function build(syntax: Syntax, asWritten = false): Evaluator<Scope> {
    switch (syntax.kind) {
      case "literal": {
        const { value } = syntax;
        return () => value;
      }
      case "name": {
        const found = syntax.name.startsWith("$")
          ? BUILT_INS.get(syntax.name.toUpperCase())
          : resolve(syntax.name, asWritten);
        if (found) return found;
        throw new ExpressionSyntaxError(`${syntax.name} is none of ${[...BUILT_INS.keys()].join(", ")}`, syntax.at);
      }
      case "call": {
        const args = syntax.args.map((arg) => build(arg, syntax.name in HASHES));
        return buildCall(syntax, args);
      }
      case "unary": {
        const [operate, operand] = [UNARY[syntax.operator] as (operand: Known) => Value, build(syntax.operand)];
        return (scope) => {
          const value = operand(scope);
          return value === null ? null : operate(value);
        };
      }
      case "chain":
        return buildChain(
          build(syntax.first),
          syntax.rest.map(([operator, right]) => ({ operate: BINARY[operator] as Operator, right: build(right) })),
        );
    }
  }
  return build(parse(source));
}

/** The columns and the `$` names that a sound expression reads. */
export function namesIn(source: string): string[] {
  const names = tokenize(source).flatMap(({ kind, text }) => (kind === "word" && text.startsWith("$") ? text : []));
  compile(source, (name) => {
    names.push(name);
    return () => null;
  });
  return names;
}

/** What is wrong with an expression's text, and where, if anything is. */
export function syntaxProblem(source: string, inSet = false): string | undefined {
  try {
    const misplaced = namesIn(source).find((name) => !inSet && ONLY_IN_SET.includes(name.toUpperCase()));
    return misplaced && `${misplaced} can be read only in a table's "set"`;
  } catch (error) {
    if (error instanceof ExpressionSyntaxError) return error.message;
    throw error;
  }
}
