import type { Command } from "commander";
import type { Audit } from "../../operations/audit.ts";
import { runEach } from "../../operations/site.ts";
import { operatorCommand, PATH_HELP, wholeNumber } from "../command.ts";
import { onSite, printResult, type SiteFlags } from "../site-options.ts";
import { counted, grouped, lines, table } from "../terminal.ts";

interface AuditFlags extends SiteFlags {
  readonly all?: boolean;
  readonly limit: number;
}

export function addAudit(program: Command): void {
  operatorCommand(program, "audit", {
    summary: "compare the files with the ledger",
    description:
      "Lists all of a stream's files, and says where each stands in the ledger. It reads no file and changes " +
      "nothing. Exits 1 if one is late, or was rewritten after it was applied.",
    examples: ["audit --stack Tidegate", "audit ./changes --to postgres://localhost/shop --all"],
  })
    .argument("[path]", PATH_HELP)
    .option("--all", "also name the files that are applied, empty or before startAt")
    .option("--limit <n>", "the most files to name for a stream", wholeNumber(1), 100)
    .action(auditStreams);
}

async function auditStreams(path: string | undefined, flags: AuditFlags): Promise<void> {
  const { audit } = await import("../../operations/audit.ts");
  const input = { all: flags.all === true, limit: flags.limit };
  const streams = await onSite({ ...flags, path }, (site) => runEach(site, audit, input));
  printResult(flags, { streams }, () => streams.map(auditText).join("\n\n"));
  if (streams.some(({ faults }) => faults > 0)) process.exitCode = 1;
}

function auditText({ stream, location, counts, faults, files, more }: Audit): string {
  const tally = Object.entries(counts).map(([standing, count]) => `${grouped(count)} ${standing}`);
  const rows = files.map(({ standing, file }) => [standing, file]);
  return lines(
    `Stream ${stream}, in ${location}: ${tally.join(", ") || "no files"}.`,
    rows.length > 0 && table(["standing", "file"], rows),
    more && "… and more. Raise --limit.",
    faults > 0 &&
      `${counted(faults, "file")} may hold changes that are not applied. The next full run settles each or halts on it; ` +
        "on a stack, `tidegate resume` starts one.",
  );
}
