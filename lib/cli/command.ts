/** What commands have in common. */
import { type Command, InvalidArgumentError } from "commander";
import type { Site } from "../operations/site.ts";
import { addSiteOptions, type SiteFlags } from "./site-options.ts";
import { oneLine } from "./terminal.ts";

interface Help {
  readonly summary: string;
  readonly description: string;
  readonly examples: readonly string[];
  /** It runs when its parent is given no command. */
  readonly isDefault?: boolean;
}

export function addCommand(parent: Command, name: string, help: Help): Command {
  const { summary, description, examples, isDefault } = help;
  const lines = examples.map((example) => `\n  tidegate ${example}`).join("");
  return parent
    .command(name, { isDefault })
    .summary(summary)
    .description(description)
    .addHelpText("after", `\nExample${examples.length > 1 ? "s" : ""}:${lines}`);
}

/** A command that runs on a stack or against a database. */
export const operatorCommand = (parent: Command, name: string, help: Help): Command =>
  addSiteOptions(addCommand(parent, name, help));

export const ROOT_HELP = "the stream's root: a folder, a file or s3://bucket/prefix";
export const PATH_HELP = "the stream's root, a folder or s3://bucket/prefix (a stack knows its own)";

export const TABLE_HELP = "a table, as the source or the target names it, or a lane (default: the whole stream)";

export const wholeNumber =
  (least: number, most = Infinity) =>
  (text: string): number => {
    if (/^\d{1,15}$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number, from ${least}${most < Infinity ? ` to ${most}` : ""}.`);
  };

export const whatFollows = ({ deployed }: Site): string =>
  deployed ? "The stream's next wake-up acts on it, within a minute." : "The next `tidegate apply` acts on it.";

/** As a shell must be given it. */
export const quoted = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

/** A command to paste, which runs where `flags` say. It holds no password. */
export function wholeCommand(verb: string, name: string | undefined, flags: SiteFlags, more: string[] = []): string {
  const { stack, pipeline, region, embedded, config, to, stream } = flags;
  const given = Object.entries({ stack, pipeline, region, embedded, config, to: to && withoutPassword(to), stream });
  const options = [...more, ...given.flatMap(([flag, value]) => (value === undefined ? [] : [`--${flag}`, value]))];
  // A name that starts with a dash would be taken for a flag.
  const words = name === undefined ? options : name.startsWith("-") ? [...options, "--", name] : [name, ...options];
  return oneLine(["tidegate", verb, ...words].map(quoted).join(" "));
}

function withoutPassword(url: string): string {
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  return parsed?.password === "" && !/password/i.test(parsed.search) ? url : "URL";
}
