import type { Command } from "commander";
import { operatorCommand, PATH_HELP, TABLE_HELP, whatFollows, wholeCommand } from "../command.ts";
import { onSite, printResult, type SiteFlags } from "../site-options.ts";
import { lines, oneLine } from "../terminal.ts";

const takingTable = (command: Command) => command.argument("[table]", TABLE_HELP).option("--path <path>", PATH_HELP);

const inputOf = (table: string | undefined, { path }: SiteFlags) => ({
  table,
  files: path === undefined ? undefined : true,
});

export function addPause(program: Command): void {
  const command = operatorCommand(program, "pause", {
    summary: "stop a stream, or one table, from committing",
    description:
      "Pauses a stream, or one table and those that depend on it. It waits for a commit in flight, and after that " +
      "nothing of it commits until resume.",
    examples: ["pause --stack Tidegate --stream orders", "pause shop.orders --stack Tidegate"],
  });
  takingTable(command).action(async (table: string | undefined, flags: SiteFlags) => {
    const { pause } = await import("../../operations/pause.ts");
    const result = await onSite(flags, (site) => site.run(pause, inputOf(table, flags)));
    printResult(flags, result, ({ stream, lanes = [] }) => {
      const what =
        table === undefined
          ? `Stream ${stream} is paused.`
          : `Table ${table} is paused, with all else in ${lanes.join(", ")} and the tables that depend on it.`;
      return `${oneLine(what)} To let it go on:\n  ${wholeCommand("resume", table, { ...flags, stream })}`;
    });
  });
}

export function addResume(program: Command): void {
  const command = operatorCommand(program, "resume", {
    summary: "let a paused stream or table go on, or a halted one try again",
    description: "Lets a paused stream or table go on. On a stack it also makes what is halted try again at once.",
    examples: ["resume --stack Tidegate --stream orders", "resume shop.orders --stack Tidegate"],
  });
  takingTable(command).action(async (table: string | undefined, flags: SiteFlags) => {
    const { resume } = await import("../../operations/pause.ts");
    await onSite(flags, async (site) => {
      const result = await site.run(resume, inputOf(table, flags));
      const { stream, halted, paused, pausedTables = [] } = result;
      const stillPaused = (what: string, name?: string) =>
        `${oneLine(what)} is still paused. To let it go on:\n  ${wholeCommand("resume", name, { ...flags, stream })}`;
      const subject = table === undefined ? `Stream ${stream}` : `Table ${oneLine(table)}`;
      const goesOn = `${subject} ${halted ? "will try again what halted it" : "may go on"}. ${whatFollows(site)}`;
      const tables = pausedTables.map((name) => stillPaused(`Table ${name}`, name));
      printResult(flags, result, () => lines(goesOn, paused && stillPaused(`Stream ${stream}`), tables));
    });
  });
}
