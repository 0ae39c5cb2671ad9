import { createContext, Script } from "node:vm";
import { LIMITS, overLimit } from "./limits.ts";
import { COMPLETE_COPY } from "./unreadable.ts";

const context = createContext();
const call = new Script("work()");

/**
 * fzstd and hyparquet loop for as long as the data tells them to, which a few damaged bytes can make hours.
 * Only a script's timeout can interrupt them.
 */
export function withinTime<T>(what: string, work: () => T, bytes = 1): T {
  const seconds = LIMITS.decodingSeconds * Math.ceil(bytes / 2 ** 24);
  context.work = work;
  try {
    return call.runInContext(context, { timeout: seconds * 1000 });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw overLimit(`${what} is over the limit of ${seconds} s to decode`, COMPLETE_COPY);
  } finally {
    context.work = undefined;
  }
}
