/**
 * `tidegate apply --stack`: runs a deployed stream here. The fence alone would keep that exactly once, but the function
 * and this command would keep waiting for each other's lock, so the stream is paused on the stack meanwhile.
 */

import { parseStream } from "../config/index.ts";
import { systemClock } from "../model/clock.ts";
import { TidegateError } from "../model/errors.ts";
import { describeStream } from "../operations/describe.ts";
import { pause, resume } from "../operations/pause.ts";
import { refuseIfRestored } from "../operations/restore.ts";
import type { Site } from "../operations/site.ts";
import type { ApplyOptions } from "../pipeline/apply-files.ts";
import type { StreamStore } from "../state/store.ts";
import { wholeCommand } from "./command.ts";
import { withDatabase } from "./database-options.ts";
import type { SiteFlags } from "./site-options.ts";
import { stackSite } from "./sites/stack.ts";
import { printError } from "./terminal.ts";

/** Lambda's longest timeout, and a minute. */
const LONGEST_WAIT_MS = 16 * 60_000;
const RETRY_MS = 5000;

export async function takeOver(
  flags: SiteFlags & { readonly stack: string },
  to: string,
  apply: (deployed: Pick<ApplyOptions, "path" | "stream" | "settings">) => Promise<void>,
): Promise<void> {
  const site = await stackSite(flags);
  const stream = await site.stream();
  const { path, paused, fences, ...described } = await site.run(describeStream, {});
  const settings = parseStream(described.settings);
  const inTarget = <T>(work: (store: StreamStore) => Promise<T>) =>
    withDatabase(to, ({ state }) => work(state.stream(stream)));
  const read = () => inTarget((store) => store.read());
  const resuming = `\`${wholeCommand("resume", undefined, { ...flags, stream })}\``;
  // A URL that does not work must not pause anything.
  await read();

  printError(`Pausing stream ${stream} on ${site.name} while it runs here. If this is cut short, run ${resuming}.`);
  let isRunningHere = false;
  try {
    await stopFunction(site);
    const state = await read();
    if (!state.paused) {
      throw new TidegateError(
        `--to is not the database of ${site.name}: it does not show the pause. Nothing was applied.\n` +
          "Give the cluster's writer endpoint and the stack's database name.",
      );
    }
    refuseIfRestored(state, fences);
    // The function goes by the checkpoint's flag, which stays set.
    await inTarget((store) => store.locked((_, change) => change({ paused: false })));
    isRunningHere = true;
    await apply({ path, stream, settings });
  } finally {
    const staysPaused = paused || (isRunningHere && (await read().catch(() => undefined))?.paused);
    // Resuming makes the next wake-up bring the checkpoint up to the target's token.
    const handedBack = await (staysPaused ? site.run(pause, {}) : site.run(resume, {})).catch((error) => {
      if (!(error instanceof TidegateError)) throw error;
      printError(error.message);
    });
    printError(
      handedBack && !staysPaused
        ? `Stream ${stream} is back with ${site.name}.`
        : `Stream ${stream} stays paused until you run ${resuming}.`,
    );
  }
}

/** A run that is inside a long transaction holds the stream's lock until its invocation ends. */
async function stopFunction(site: Site): Promise<void> {
  const untilMs = systemClock.now() + LONGEST_WAIT_MS;
  for (let isFirst = true; ; isFirst = false) {
    try {
      await site.run(pause, {});
      return;
    } catch (error) {
      if (!(error instanceof TidegateError) || systemClock.now() > untilMs) throw error;
      if (!(await site.run(describeStream, {})).paused) throw error;
      if (isFirst) printError(`${error.message}\nWaiting for it to end, which may take 15 minutes.`);
      await systemClock.sleep(RETRY_MS);
    }
  }
}
