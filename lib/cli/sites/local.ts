import { existsSync } from "node:fs";
import { connectTarget } from "../../engines/connect.ts";
import { openInbox } from "../../inbox/open.ts";
import { systemClock } from "../../model/clock.ts";
import { UsageError } from "../../model/errors.ts";
import { lazyConnection, perform } from "../../operations/perform.ts";
import { noSuchStream, onlyStream, type Site } from "../../operations/site.ts";
import { addressOf, type DatabaseFlags } from "../database-options.ts";
import { type ChosenStream, chooseStream, type StreamFlags } from "../stream-options.ts";

/** One connection serves all of a command's operations, since the embedded database is slow to open. */
export function localSite(flags: DatabaseFlags & StreamFlags & { readonly path?: string }) {
  const { path } = flags;
  const address = addressOf(flags);
  const name = typeof address === "string" ? withoutLogin(address) : `the embedded database in ${address.embedded}`;
  const chosen = new Map<string | undefined, ChosenStream>();
  const { database, close } = lazyConnection(() => connectTarget(address));
  let known: readonly string[] | undefined;

  function choose(stream: string | undefined): ChosenStream {
    const found = chosen.get(stream) ?? chooseStream(path, { ...flags, stream });
    chosen.set(stream, found).set(found.name, found);
    return found;
  }

  /** A path names the stream as it does for `tidegate apply`. With none, the target knows best. */
  async function streams(): Promise<readonly string[]> {
    if (path !== undefined) return [choose(flags.stream).name];
    const exists = typeof address === "string" || existsSync(address.embedded);
    known ??= exists ? await (await database()).state.streams() : [];
    if (known.length === 0) {
      throw new UsageError(`No stream has run in ${name}. Say where it runs, with --stack, --to or --embedded.`);
    }
    if (flags.stream === undefined) return known;
    if (!known.includes(flags.stream)) throw noSuchStream(flags.stream, known);
    return [flags.stream];
  }
  const stream = async () => onlyStream(await streams());

  async function inbox() {
    if (path === undefined)
      throw new UsageError("This needs the stream's files. Give its root: a folder or s3://bucket/prefix.");
    return await openInbox(path);
  }

  const run: Site["run"] = async (operation, input, on) => {
    const { name, settings } = choose(on ?? (await stream()));
    return await perform(operation, input, { stream: name, settings, clock: systemClock, inbox, database });
  };
  return { name, deployed: false, streams, stream, run, close };
}

function withoutLogin(url: string): string {
  if (!URL.canParse(url)) return "the database";
  const { protocol, host, pathname } = new URL(url);
  return `${protocol}//${host}${pathname}`;
}
