import * as z from "zod";
import { defineOperation } from "./operation.ts";

/** What another machine needs to run a deployed stream. It leaves the database asleep. */
export const describeStream = defineOperation({
  name: "describe-stream",
  input: z.strictObject({}),
  async run(context) {
    const { stream, settings, checkpoints } = context;
    const paused = (await checkpoints?.read(stream))?.paused ?? settings.paused;
    return { settings, path: (await context.inbox()).location, paused, fences: await context.checkpointedFences() };
  },
});
