import type { Command } from "commander";
import { UsageError } from "../../model/errors.ts";
import type { Replayed } from "../../operations/rejects/replay.ts";
import type { Site } from "../../operations/site.ts";
import { operatorCommand, wholeNumber } from "../command.ts";
import { addConfirmOption, type ConfirmFlags, confirm } from "../confirm.ts";
import { onSite, printResult, type SiteFlags } from "../site-options.ts";
import { counted, lines, oneLine, print, printError, table } from "../terminal.ts";
import { positionText } from "../views/run.ts";

const DEFAULT_LIMIT = 100;
const MOST_AT_ONCE = 10_000;

interface RejectsFlags extends SiteFlags, ConfirmFlags {
  readonly all?: boolean;
  readonly limit: number;
}

export function addRejects(program: Command): void {
  const rejects = program
    .command("rejects")
    .summary("list, show, replay and dismiss rejected changes")
    .description("Lists, shows, replays and dismisses rejected changes. With no command it lists them.")
    .addHelpText("after", "\nExample:\n  tidegate rejects --stack Tidegate --stream orders");
  operatorCommand(rejects, "list", {
    summary: "list the open rejects",
    description: "Lists the rejects that are neither replayed nor dismissed, the oldest first.",
    examples: ["rejects list --stack Tidegate --stream orders"],
    isDefault: true,
  })
    .option("--all", "also those that are replayed or dismissed")
    .option("--limit <n>", "the most to list", wholeNumber(1), DEFAULT_LIMIT)
    .action(list);
  operatorCommand(rejects, "show", {
    summary: "show a reject's cause and records",
    description: "Shows a reject's cause, and its records as they were in the file.",
    examples: ["rejects show 0.17.1 --to postgres://localhost/shop"],
  })
    .argument("<id>")
    .option("--limit <n>", "the most records to show", wholeNumber(1), DEFAULT_LIMIT)
    .action(show);
  const command = operatorCommand(rejects, "replay", {
    summary: "apply rejects, once only",
    description:
      "Applies rejects now, each whole and once only, over whatever later changes have done to their rows. " +
      "It asks first, and stops at one that still fails.",
    examples: ["rejects replay 0.17.1 --stack Tidegate --stream orders"],
  });
  addConfirmOption(command)
    .argument("[id...]")
    .option("--all", "all that can be replayed, the oldest first, but for those that a commit rule rolled back")
    .action(replay);
  const dismissal = operatorCommand(rejects, "dismiss", {
    summary: "do without rejects",
    description:
      "Closes rejects without applying them, so that status and cutover no longer count them. " +
      "It asks first. Their records are kept, and can still be replayed by id.",
    examples: ["rejects dismiss 0.17.1 --stack Tidegate --stream orders"],
  });
  addConfirmOption(dismissal).argument("[id...]").option("--all", "all that are open").action(dismiss);
}

async function list(flags: RejectsFlags): Promise<void> {
  const { listRejects } = await import("../../operations/rejects/index.ts");
  const found = await onSite(flags, (site) =>
    site.run(listRejects, { replayed: flags.all === true, limit: flags.limit }),
  );
  printResult(flags, found, ({ stream, rejects, more }) => {
    if (rejects.length === 0) return `Stream ${stream} has no ${flags.all ? "" : "open "}rejects.`;
    const rows = rejects.map((reject) => [
      reject.id,
      reject.replayed ? "replayed" : reject.reason,
      reject.rows,
      positionText(reject),
      reject.cause,
    ]);
    return lines(table(["id", "reason", "rows", "from", "cause"], rows), more && "… and more. Raise --limit.");
  });
}

async function show(id: string, flags: RejectsFlags): Promise<void> {
  const { showReject } = await import("../../operations/rejects/index.ts");
  const found = await onSite(flags, (site) => site.run(showReject, { id, limit: flags.limit }));
  printResult(flags, found, ({ rows, reason, rejectedAt, replayed, cause, changes, ...position }) =>
    lines(
      `Reject ${id} (${reason}${replayed ? ", replayed" : ""}): ${rows > 0 ? `${counted(rows, "row")} from ` : ""}${positionText(position)}, kept at ${rejectedAt}`,
      `Cause: ${oneLine(cause)}`,
      changes.map((change) => `${positionText(change)}: ${oneLine(change.record.trimEnd())}`),
      rows > changes.length && "… and more. Raise --limit.",
    ),
  );
}

async function replay(named: string[], flags: RejectsFlags): Promise<void> {
  if (named.length > 0 === (flags.all === true)) throw new UsageError("Name the rejects to replay, or give --all.");
  const { replayReject } = await import("../../operations/rejects/replay.ts");
  await onSite(flags, async (site) => {
    const ids = flags.all ? await openRejects(site, true) : named;
    if (ids.length > 0) {
      const what = `This applies ${counted(ids.length, "reject")} in ${site.name}, out of order`;
      await confirm(flags, `${what}: an old value overwrites a newer one in the same row.`);
    } else if (!flags.json) print("No open reject can be replayed. `tidegate rejects` lists any others.");
    for (const id of ids) printResult(flags, await site.run(replayReject, { id }), replayedText);
  });
}

async function dismiss(named: string[], flags: RejectsFlags): Promise<void> {
  if (named.length > 0 === (flags.all === true)) throw new UsageError("Name the rejects to dismiss, or give --all.");
  const { dismissRejects } = await import("../../operations/rejects/index.ts");
  const result = await onSite(flags, async (site) => {
    const ids = flags.all ? await openRejects(site, false) : named;
    if (ids.length === 0) return { stream: await site.stream(), dismissed: [] };
    await confirm(
      flags,
      `This dismisses ${counted(ids.length, "reject")} in ${site.name}: the target goes without those changes.`,
    );
    return await site.run(dismissRejects, { ids });
  });
  printResult(flags, result, ({ dismissed }) =>
    dismissed.length > 0 ? `Dismissed ${counted(dismissed.length, "reject")}.` : "There was no open reject to dismiss.",
  );
}

async function openRejects(site: Site, replayableOnly: boolean): Promise<string[]> {
  const { listRejects } = await import("../../operations/rejects/index.ts");
  const { rejects, more } = await site.run(listRejects, { replayed: false, replayableOnly, limit: MOST_AT_ONCE });
  if (more) printError(`These are the oldest ${counted(MOST_AT_ONCE, "reject")}. Run it again for the rest.`);
  return rejects.map(({ id }) => id);
}

function replayedText({ id, replayed, rows, filtered }: Replayed): string {
  if (!replayed) return `Reject ${id} was replayed before. Nothing was changed.`;
  return `Replayed reject ${id}: ${counted(rows, "row")}${filtered > 0 ? `, and ${filtered} filtered` : ""}.`;
}
