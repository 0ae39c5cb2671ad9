import * as z from "zod";
import { checkStream } from "../check/index.ts";
import { defineOperation } from "../operation.ts";
import { describeSchema } from "./describe.ts";

/** Leaves the admin function time to answer. */
const STACK_LIMIT_SECONDS = 600;

export const check = defineOperation({
  name: "check",
  input: z.strictObject({}),
  run: (context) => checkStream(context, context.checkpoints && STACK_LIMIT_SECONDS),
});

/** Only the files that wait are read, since a stream's whole history may not fit in an invocation. */
export const describeLacking = defineOperation({
  name: "schema",
  input: z.strictObject({}),
  async run(context) {
    const { settings, clock } = context;
    const untilMs = clock.now() + 1000 * STACK_LIMIT_SECONDS;
    const [inbox, catalog] = [await context.inbox(), await context.readCatalog()];
    const progress = await (await context.store()).history();
    return await describeSchema({ inbox, settings, clock, report: () => undefined }, catalog, { progress, untilMs });
  },
});
