/** How a command chooses where it runs. What each site needs is loaded only once it is chosen. */
import type { Command } from "commander";
import { UsageError } from "../model/errors.ts";
import type { Site } from "../operations/site.ts";
import { addDatabaseOptions, type DatabaseFlags } from "./database-options.ts";
import { addStreamOptions, type StreamFlags } from "./stream-options.ts";
import { print, printJson } from "./terminal.ts";

export interface SiteFlags extends DatabaseFlags, StreamFlags {
  readonly stack?: string;
  readonly pipeline?: string;
  readonly region?: string;
  /** The stream's root, for operations that read files away from a stack. */
  readonly path?: string | undefined;
  readonly json?: boolean;
}

export function addStackOptions(command: Command): Command {
  return command
    .option("--stack <name>", "a deployed stack")
    .option("--pipeline <id>", "which of the stack's pipelines, if it has several")
    .option("--region <name>", "the stack's AWS region (default: your profile's)");
}

/** `--stack`, `--to` or `--embedded`; `--stream` and `--config`; and `--json`. */
export const addSiteOptions = (command: Command): Command =>
  addStreamOptions(addDatabaseOptions(addStackOptions(command))).option("--json", "print the result as JSON");

/** The stack that the flags name, if they name one. */
export function stackOf(flags: SiteFlags): string | undefined {
  const { stack, to, embedded, config, path, pipeline, region } = flags;
  if (stack === undefined) {
    if ((pipeline ?? region) !== undefined) throw new UsageError("--pipeline and --region go with --stack.");
    return undefined;
  }
  if (stack === "") throw new UsageError("--stack is empty. Give the name of a deployed stack.");
  if ((to ?? embedded ?? config ?? path) === undefined) return stack;
  throw new UsageError("A stack has its own files, configuration and database. Give --stack or those, not both.");
}

export async function onSite<T>(flags: SiteFlags, work: (site: Site) => Promise<T>): Promise<T> {
  const stack = stackOf(flags);
  if (stack !== undefined) return await work(await (await import("./sites/stack.ts")).stackSite({ ...flags, stack }));
  const site = (await import("./sites/local.ts")).localSite(flags);
  return await work(site).finally(site.close);
}

export function printResult<T>({ json }: Pick<SiteFlags, "json">, result: T, asText: (result: T) => string): void {
  if (json) printJson(result);
  else print(asText(result));
}
