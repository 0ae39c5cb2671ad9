/** Finds what stands between a stream and its cutover. It changes nothing. */

import * as z from "zod";
import type { Finding } from "../../inbox/audit.ts";
import { describeHalt } from "../../model/errors.ts";
import { targetBehind } from "../../scheduler/halts.ts";
import { findRestore, readStream } from "../../state/stream-checkpoint.ts";
import { auditStream } from "../audit.ts";
import { defineOperation, type OutputOf } from "../operation.ts";

const UNAPPLIED: readonly Finding["standing"][] = ["pending", "partly-applied", "late", "rewritten"];

export interface Blocker {
  readonly kind: "no-files" | "halt" | "backlog" | "open-transaction" | "rejects";
  readonly message: string;
}

export type Readiness = OutputOf<typeof findBlockers>;

const several = (count: number, one: string, many: string) => (count === 1 ? `1 ${one}` : `${count} ${many}`);

export const findBlockers = defineOperation({
  name: "cutover-blockers",
  input: z.strictObject({}),
  async run(context) {
    const { stream, settings, checkpoints } = context;
    const [{ location }, store] = [await context.inbox(), await context.store()];
    const record = checkpoints && (await readStream(checkpoints, stream));
    const { state, ledger, files, findings } = await auditStream(context);
    const { token, paused, updatedAt } = state;
    const blockers: Blocker[] = [];
    const block = (kind: Blocker["kind"], message: string) => blockers.push({ kind, message });

    // A wrong path has no backlog either.
    if (!checkpoints && files.length === 0 && (updatedAt === undefined || ledger.length > 0)) {
      const remedy = "Check the path. If it is right, put an empty file there.";
      block("no-files", `${location} holds no files, so it cannot show that there is no backlog. ${remedy}`);
    }
    const restore = findRestore(record?.fences ?? [], state);
    const halts = restore ? [targetBehind(restore.target, restore.checkpoint).details] : state.halts;
    for (const halt of halts) block("halt", `The stream is halted: ${describeHalt(halt)}`);

    const backlog = findings.filter(({ standing }) => UNAPPLIED.includes(standing));
    if (backlog[0]) {
      const next = checkpoints
        ? "`tidegate status` shows whether the stream is behind, or waits for a commit record"
        : "Run `tidegate apply`, which says so if it waits for a commit record";
      const what = several(backlog.length, "file is", "files are");
      block("backlog", `${what} not wholly applied, from ${backlog[0].file}. ${next}.`);
    }
    for (const { file, memory } of [...token.lanes.values()].filter(({ memory }) => memory.open)) {
      const name = memory.open?.tx === undefined ? "A source transaction" : `Source transaction ${memory.open.tx}`;
      block("open-transaction", `${name} is still open at ${file}. Wait for the file that ends it.`);
    }
    const rejects = await store.rejects.countOpen();
    if (rejects > 0) {
      const what = several(rejects, "reject is", "rejects are");
      const remedy = "Run `tidegate rejects replay` or `tidegate rejects dismiss`, or pass --leave-rejects.";
      block("rejects", `${what} still open. ${remedy}`);
    }
    // Rows may then have been written or removed with foreign keys off.
    const skippedForeignKeys = settings.constraints === "replica" || token.epoch > 0;
    return { stream, paused: paused || (record?.paused ?? false), blockers, skippedForeignKeys };
  },
});
