import type { Command } from "commander";
import { commitWarnings } from "../../config/implied.ts";
import { openInbox } from "../../inbox/open.ts";
import { systemClock } from "../../model/clock.ts";
import type { LogEvent, Report } from "../../model/events.ts";
import type { PlannedCommit } from "../../pipeline/plan.ts";
import { addCommand, ROOT_HELP } from "../command.ts";
import { withDatabase } from "../database-options.ts";
import { addCommitOptions, addStreamOptions, chooseStream, type StreamFlags } from "../stream-options.ts";
import { lines, print, printJson } from "../terminal.ts";
import { partitionsText } from "../views/partitions.ts";
import { PlanView } from "../views/plan.ts";
import { reporter } from "../views/run.ts";

interface PlanFlags extends StreamFlags {
  readonly to?: string;
  readonly json?: boolean;
}

export function addPlan(program: Command): void {
  const command = addCommand(program, "plan", {
    summary: "show where the commits would fall, and why",
    description: "Shows where the commits would fall for all the files under PATH, and why. It writes nothing.",
    examples: ["plan ./changes --rule goldengate --group-trans-ops 100"],
  })
    .argument("<path>", ROOT_HELP)
    .option("--to <url>", "a target whose tables name the columns, for files that do not, and tie lanes to each other");
  addCommitOptions(addStreamOptions(command))
    .option("--json", "print a line of JSON for each commit, and then one for the summary")
    .action(plan);
}

async function plan(path: string, flags: PlanFlags): Promise<void> {
  const { name: stream, settings } = chooseStream(path, flags);
  const inbox = await openInbox(path);
  const catalog =
    flags.to === undefined ? undefined : await withDatabase(flags.to, (target) => target.readCatalog(settings.schemas));
  const say = reporter(stream, flags.json);
  for (const message of commitWarnings(settings.commit)) say({ event: "warning", code: "commit-rule", message });

  const closing: LogEvent[] = [];
  const report: Report = (event) => {
    if (event.event === "waiting" || event.event === "halt") closing.push(event);
    else if (event.event !== "run" && event.event !== "file") say(event);
  };
  const view = new PlanView();
  const onPlanned = (commit: PlannedCommit) => {
    view.add(commit);
    if (flags.json) printJson({ stream, ...commit, lagMs: undefined });
  };
  const [{ workFinder }, { planStream }] = await Promise.all([
    import("../../inbox/work.ts"),
    import("../../pipeline/plan.ts"),
  ]);
  const clock = systemClock;
  const findWork = workFinder(inbox, settings, { clock, report, audit: true });
  const options = { stream, settings, inbox, findWork, clock, report, catalog, onPlanned };
  const { halt, partitions } = await planStream(options);

  const blind =
    partitions.length > 0 && !catalog && "Foreign keys and triggers may tie more lanes. Add --to to see them.";
  if (!flags.json) print([lines(partitionsText(partitions), blind), view.text()].filter(Boolean).join("\n\n"));
  closing.forEach(say);
  if (flags.json) printJson({ stream, event: "plan", ...view.summary(), partitions });
  if (halt !== undefined) process.exitCode = 1;
}
