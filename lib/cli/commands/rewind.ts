import type { Command } from "commander";
import type { Rewind } from "../../operations/rewind/index.ts";
import { operatorCommand, PATH_HELP, whatFollows, wholeNumber } from "../command.ts";
import { addConfirmOption, type ConfirmFlags, confirm } from "../confirm.ts";
import { onSite, printResult, type SiteFlags } from "../site-options.ts";
import { counted, lines, oneLine } from "../terminal.ts";

interface RewindFlags extends SiteFlags, ConfirmFlags {
  readonly epoch?: number;
}

export function addRewind(program: Command): void {
  const command = operatorCommand(program, "rewind", {
    summary: "apply files again from an earlier one, or go on after a restore",
    description:
      "Moves a lane back to the start of FILE, so that it and the later files are applied again. It undoes no row. " +
      "A TABLE stands for the late or changed file that halts it. With neither, it goes on from where a restored " +
      "target stands, or back to every late or changed file that halts the stream. It asks first.",
    examples: [
      "rewind --stack Tidegate --stream orders",
      "rewind 000040.jsonl --path ./changes --to postgres://localhost/shop",
    ],
  });
  addConfirmOption(command)
    .argument(
      "[file-or-table...]",
      "a name below the stream's root, or a halted table, for each lane that is to go back",
    )
    .option("--path <path>", PATH_HELP)
    .option(
      "--epoch <n>",
      "rewind only if `status` still shows this epoch, so that a script run twice rewinds once",
      wholeNumber(0),
    )
    .action(rewindStream);
}

async function rewindStream(files: string[], flags: RewindFlags): Promise<void> {
  const { previewRewind, rewind } = await import("../../operations/rewind/index.ts");
  await onSite(flags, async (site) => {
    const preview = await site.run(previewRewind, { files });
    await confirm(flags, `In ${site.name}:\n${planText(preview)}\n${warningText(preview)}`);
    const input = { files: preview.lanes.map(({ file }) => file), epoch: flags.epoch ?? preview.from.epoch };
    printResult(flags, await site.run(rewind, input), (done) => `${planText(done)}\nRewound. ${whatFollows(site)}`);
  });
}

function planText({ stream, restoredFrom, lanes }: Rewind): string {
  return lines(
    restoredFrom &&
      `The target has lost its latest commits. Stream ${stream} applies their changes again, from the files.`,
    lanes.map(
      ({ lane, file, files }) => `Lane ${oneLine(lane)} reads ${counted(files, "file")} again, from ${oneLine(file)}.`,
    ),
  );
}

function warningText({ lanes }: Rewind): string {
  const complete = "Make sure that no later file has been removed.";
  if (lanes.length === 0) return complete;
  return `No row is undone: readers will see old values until it catches up, and a table with no key gets its inserts twice. ${complete}`;
}
