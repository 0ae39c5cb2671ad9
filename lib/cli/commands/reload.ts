import { type Command, InvalidArgumentError } from "commander";
import { UsageError } from "../../model/errors.ts";
import { operatorCommand, PATH_HELP } from "../command.ts";
import { addConfirmOption, type ConfirmFlags, confirm } from "../confirm.ts";
import { addressOf } from "../database-options.ts";
import { onSite, printResult, type SiteFlags } from "../site-options.ts";
import { chooseStream } from "../stream-options.ts";
import { lines, oneLine, print, printError, printJson } from "../terminal.ts";
import { reporter } from "../views/run.ts";

const PAUSED =
  "The stream is paused. If that was a cutover, whatever has been written to the table since will be lost.";

interface ReloadFlags extends SiteFlags, ConfirmFlags {
  readonly changesFrom?: string;
  readonly withoutLoad?: boolean;
  readonly loadFinished?: boolean;
}

export function addReload(program: Command): void {
  const command = operatorCommand(program, "reload", {
    summary: "empty a table and apply its newest DMS load",
    description:
      "Run it once DMS has reloaded TABLE. It asks first, empties the table without cascading, and applies the " +
      "newest load files and the changes after them. Other tables keep their rows and their place.",
    examples: [
      "reload shop.orders --stack Tidegate",
      "reload orders --path s3://dms/shop --to postgres://localhost/shop",
    ],
  });
  addConfirmOption(command)
    .argument("<table...>", "its name in the source or in the target")
    .option("--path <path>", PATH_HELP)
    .option(
      "--changes-from <time>",
      "when the load began, as file names give it (default: when its files landed)",
      toTime,
    )
    .option("--without-load", "the source truncated the table, so DMS removed its files and wrote no load")
    .option("--load-finished", "DMS has finished, so load files that it did not write again are left over")
    .action(reloadTables);
}

function toTime(text: string): string {
  if (/(?:^|\/)(?:19|20)\d\d-?[01]\d-?[0-3]\d[^/]*$/.test(text)) return text;
  throw new InvalidArgumentError("Give a time such as 20260301-120000, or the name of a change file.");
}

async function reloadTables(tables: string[], flags: ReloadFlags): Promise<void> {
  const { previewReload, reload } = await import("../../operations/reload/index.ts");
  const { describeReload } = await import("../views/reload.ts");
  const { path, stack, json, yes, changesFrom, withoutLoad, loadFinished } = flags;
  if ((path ?? stack) === undefined) throw new UsageError("Say where the stream's files are, with --path or --stack.");
  const request = { tables, changesFrom, withoutLoad, loadFinished };
  const reset = await onSite(flags, async (site) => {
    const preview = await site.run(previewReload, request);
    await confirm(flags, lines(`In ${site.name}:`, preview.tables.map(describeReload), preview.paused && PAUSED));
    return await site.run(reload, { ...request, loadedAt: preview.tables.map(({ loadedAt }) => loadedAt ?? null) });
  });

  const appliesNow = path !== undefined && !reset.paused;
  const next = reset.paused
    ? "The stream is paused, and applies the files after `tidegate resume`."
    : appliesNow
      ? "Applying the files. If this is cut short, `tidegate apply` goes on."
      : "The stream applies the files within a minute. `tidegate status` follows it.";
  const emptied = `Emptied ${reset.tables.map(({ target }) => oneLine(target)).join(", ")}. ${next}`;
  const text = lines(yes && reset.tables.map(describeReload), emptied);
  if (!appliesNow) return printResult(flags, reset, () => text);
  if (!json) print(text);
  const { summary, halt } = await applyNow(path, flags);
  if (json) printJson({ ...reset, run: summary, halt });
  if (halt) process.exitCode = 1;
}

async function applyNow(path: string, flags: ReloadFlags) {
  const { applyFiles } = await import("../../pipeline/apply-files.ts");
  const { name: stream, settings } = chooseStream(path, flags);
  const say = reporter(stream, false);
  return await applyFiles({
    ...{ path, to: addressOf(flags), stream, settings },
    report: (event) => (flags.json ? event.event === "halt" && printError(event.message) : say(event)),
  });
}
