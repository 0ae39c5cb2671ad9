import * as z from "zod";
import { expressionSchema, variablesSchema } from "./expression.ts";

const MOST = 2_147_483_647;

function whole(least: number, most: number, fallback: number, description: string) {
  const error = `must be a whole number from ${least} to ${most}`;
  return z
    .int({ error, abort: true })
    .min(least, { error })
    .max(most, { error })
    .default(fallback)
    .describe(description);
}

const commitOnEndOfFile = (fallback: boolean) =>
  z
    .boolean({ error: "must be true or false" })
    .default(fallback)
    .describe("Commits whatever is buffered at the end of every file, an open transaction's rows too.");

const KNOBS = {
  getchanges: {
    rowLimit: whole(0, MOST, 20_000, "Ceiling on the rows in one commit. 0: none."),
    transactionLimit: whole(0, MOST, 0, "Most source transactions in one commit. 0: no limit."),
    resultSetLimit: whole(0, MOST, 0, "Ceiling on the tables in one commit. 0: none."),
    commitOnEndOfFile: commitOnEndOfFile(false),
  },
  goldengate: {
    groupTransOps: whole(1, MOST, 1000, "Commits at a transaction's end with this many rows buffered."),
    maxTransOps: whole(0, MOST, 0, "Commits at this many rows, even inside a transaction. 0: off."),
    platform: z
      .enum(["open-systems", "nsk"], { error: 'must be "open-systems" or "nsk"' })
      .default("open-systems")
      .describe("open-systems, or nsk, where maxTransOps has no effect below groupTransOps."),
    commitOnEndOfFile: commitOnEndOfFile(false),
  },
  powerexchange: {
    uowCount: whole(-1, MOST, 1, "Commits after this many units of work. 0 or -1: off."),
    maxRowsPerCommit: whole(0, MOST, 0, "Commits inside a unit of work at this many rows. 0: off."),
    minRowsPerCommit: whole(0, MOST, 0, "Merges units of work up to this many rows. 0: off."),
    flushLatencyMs: whole(
      -1,
      86_400,
      0,
      "Commits at the next end of a unit of work after this long. -1: off. Up to 2000 means 2000.",
    ),
    commitOnEndOfFile: commitOnEndOfFile(false),
  },
  "transaction-control": {
    expression: expressionSchema.default("TC_CONTINUE_TRANSACTION").describe("Gives a TC_ constant for each row."),
    variables: variablesSchema.default({}).describe("Variable ports, evaluated in order for each row."),
    commitOnEndOfFile: commitOnEndOfFile(true),
  },
};

type RuleName = keyof typeof KNOBS;
const RULES = Object.keys(KNOBS) as RuleName[];

export interface CommitKnob {
  readonly rule: RuleName;
  readonly name: string;
  /** A `map` is an ordered map of names to text. */
  readonly kind: "integer" | "boolean" | "text" | "map";
  readonly description: string;
}

const KINDS: Readonly<Record<string, CommitKnob["kind"]>> = { number: "integer", boolean: "boolean", record: "map" };

/** Every knob of every rule. `commitOnEndOfFile` is listed once for each. */
export const commitKnobs: readonly CommitKnob[] = RULES.flatMap((rule) =>
  Object.entries(KNOBS[rule]).map(([name, schema]) => ({
    rule,
    name,
    kind: KINDS[schema.unwrap().type] ?? "text",
    description: schema.description ?? "",
  })),
);

function describeStrayKnobs(rule: RuleName, names: readonly string[]): string {
  const problems = names.map((name) => {
    const owner = commitKnobs.find((knob) => knob.name === name)?.rule;
    return owner
      ? `${name} is a setting of the rule "${owner}", not of "${rule}"`
      : `${JSON.stringify(name)} is not a setting`;
  });
  return `${problems.join("; ")}. The settings of "${rule}" are ${Object.keys(KNOBS[rule]).join(", ")}`;
}

const ruleSchema = <Rule extends RuleName>(rule: Rule) =>
  z.strictObject(
    { rule: z.literal(rule), ...KNOBS[rule] },
    { error: (issue) => (issue.code === "unrecognized_keys" ? describeStrayKnobs(rule, issue.keys) : undefined) },
  );

export const commitSchema = z.discriminatedUnion(
  "rule",
  [
    ruleSchema("getchanges").extend({ rule: z.literal("getchanges").default("getchanges") }),
    ruleSchema("goldengate"),
    ruleSchema("powerexchange"),
    ruleSchema("transaction-control"),
  ],
  { error: (issue) => (issue.code === "invalid_union" ? `must be one of ${RULES.join(", ")}` : undefined) },
);

export type CommitSettings = z.output<typeof commitSchema>;
export type RuleSettings<Rule extends RuleName> = Extract<CommitSettings, { rule: Rule }>;
