import * as z from "zod";
import { auditFiles, type Finding } from "../inbox/audit.ts";
import { TableHistory } from "../mapping/history.ts";
import { knownTables } from "../mapping/routes.ts";
import { defineOperation, type OperationContext, type OutputOf } from "./operation.ts";

type Standing = Finding["standing"];

/** Those that hold changes which the stream will not apply until a person acts. */
const FAULTS: readonly Standing[] = ["late", "rewritten"];
const UNREMARKABLE: readonly Standing[] = ["applied", "empty", "before-start"];

export type Audit = OutputOf<typeof audit>;

/** Where each of a stream's files stands. In this order, a file that a run finishes meanwhile cannot seem late. */
export async function auditStream(context: OperationContext) {
  const { settings } = context;
  const store = await context.store();
  const state = await store.read();
  const ledger = await store.ledger.read();
  const { files } = await context.listFiles();
  const tables = knownTables(settings, undefined, new TableHistory(state));
  return { state, ledger, files, findings: auditFiles(files, state.token, ledger, settings, state.directives, tables) };
}

export const audit = defineOperation({
  name: "audit",
  input: z.strictObject({ all: z.boolean(), limit: z.int().min(1) }),
  async run(context, { all, limit }) {
    const { location } = await context.inbox();
    const { findings } = await auditStream(context);

    const counts: Partial<Record<Standing, number>> = {};
    for (const { standing } of findings) counts[standing] = (counts[standing] ?? 0) + 1;
    const faults = findings.filter(({ standing }) => FAULTS.includes(standing));
    const unnamed = all ? FAULTS : [...FAULTS, ...UNREMARKABLE];
    const files = [...faults, ...findings.filter(({ standing }) => !unnamed.includes(standing))];
    const more = files.length > limit;
    return { stream: context.stream, location, counts, faults: faults.length, files: files.slice(0, limit), more };
  },
});
