/** The whole commands that get past a halt, the safest first. */
import { parsePath } from "../../inbox/names.ts";
import { inTableFolder, tablesOf } from "../../inbox/tables.ts";
import { qualifiedName } from "../../model/change.ts";
import type { HaltCode, HaltDetails } from "../../model/errors.ts";
import type { Report } from "../../model/events.ts";
import { type Answer, acceptFor, lineOf, rewindFor, skipFor } from "../../operations/skip/answers.ts";
import { wholeCommand } from "../command.ts";
import type { SiteFlags } from "../site-options.ts";
import { oneLine, printError } from "../terminal.ts";
import { positionText } from "./run.ts";

export interface Suggestion {
  readonly command: string;
  readonly effect: string;
}

export const suggestionText = ({ command, effect }: Suggestion): string => `To ${effect}:\n  ${command}`;

/** Skipping a schema change keeps the rows of its transaction. */
export const keepsRows = (directive: Answer, halts: readonly HaltDetails[]): boolean =>
  halts.some((halt) => halt.file === directive.file && halt.line === lineOf(directive) && halt.atSchemaChange);

export function directiveText(directive: Answer, halts: readonly HaltDetails[]): string {
  const file = oneLine(directive.file);
  switch (directive.kind) {
    case "skip-transaction":
      return keepsRows(directive, halts)
        ? `leave out the schema change at ${positionText(directive)}, but apply its transaction's rows`
        : `leave out the source transaction at ${positionText(directive)}, and keep it as a reject`;
    case "skip-file":
      return `leave out all of ${file} that is not yet applied`;
    case "accept-late-file":
      return `apply ${file} now, out of order`;
    case "accept-reset":
      return `take the changes from ${positionText(directive)} on as new`;
  }
}

/** Halts that a corrected file would end. Only DMS can correct one of its own, by loading the table again. */
const IN_THE_FILE: readonly HaltCode[] = [
  "unreadable-file",
  "limit",
  "missing-file",
  "changed-file",
  "bad-value",
  "constraint",
  "conflict",
];

/** `of` is the halt's table, where more than its file's name has shown that. */
export function remediesFor(halt: HaltDetails & { readonly of?: string | undefined }, flags: SiteFlags): Suggestion[] {
  const { code, file } = halt;
  const { stack, path = "PATH" } = flags;
  const suggest = (effect: string, verb: string, name?: string, more?: string[]): Suggestion[] => [
    { command: wholeCommand(verb, name, flags, more), effect },
  ];
  const answer = (verb: string, directive: Answer | undefined, warning = ""): Suggestion[] => {
    if (directive === undefined) return [];
    const line = lineOf(directive);
    const effect = directiveText(directive, [halt]) + (keepsRows(directive, [halt]) ? "" : warning);
    return suggest(effect, verb, directive.file, line ? ["--line", String(line)] : []);
  };
  const root = stack === undefined ? ["--path", path] : [];
  if (code === "target-behind") return suggest("go on from where the target stands", "rewind");

  const parsed = file === undefined ? undefined : parsePath(file);
  const source = parsed && inTableFolder(parsed) ? tablesOf([{ path: parsed }], "").tableOf(parsed) : undefined;
  const reload = (when: string) =>
    source
      ? suggest(`empty the table and apply its new load, ${when}`, "reload", halt.of ?? qualifiedName(source), root)
      : [];
  const rewound = rewindFor(halt);
  if (source && rewound && parsed?.kind === "load") return reload("if DMS has reloaded it");

  const accept = answer("accept", acceptFor(halt));
  const skip = answer("skip", skipFor(halt), " (the target loses those changes)");
  const again = "try again once the cause is fixed";
  const retry = stack === undefined ? suggest(again, "apply", path) : suggest(again, "resume");
  return [
    ...(accept.length === 0 ? retry : []),
    ...(rewound
      ? suggest(`apply ${oneLine(rewound)} in order, and the later files again`, "rewind", rewound, root)
      : []),
    ...accept,
    ...(IN_THE_FILE.includes(code) ? reload("once the source is right and DMS has reloaded the table") : []),
    ...skip,
  ];
}

/** Follows each halt of a run with its commands. */
export const withRemedies =
  (say: Report, flags: SiteFlags): Report =>
  (event) => {
    say(event);
    if (event.event === "halt") printError(remediesFor(event, flags).map(suggestionText).join("\n"));
  };
