/** The target of `tidegate verify`: a stack's database, or one that is reached directly. */

import { existsSync } from "node:fs";
import { parseStream } from "../../config/index.ts";
import type { Database } from "../../engines/database.ts";
import { openInbox } from "../../inbox/open.ts";
import { systemClock } from "../../model/clock.ts";
import { UsageError } from "../../model/errors.ts";
import { perform } from "../../operations/perform.ts";
import { onlyStream, type Site } from "../../operations/site.ts";
import type { VerifyOptions } from "../../operations/verify/index.ts";
import { remoteTarget } from "../../operations/verify/remote.ts";
import type { RepairOptions } from "../../operations/verify/repair/index.ts";
import { addressOf, withDatabase } from "../database-options.ts";
import { onSite, type SiteFlags, stackOf } from "../site-options.ts";
import { chooseStream, configuredStreams, folderName } from "../stream-options.ts";

interface Target extends Pick<VerifyOptions, "target" | "settings" | "stream"> {
  forRepair(): Promise<Pick<RepairOptions, "site" | "readsFiles">>;
}

export function onTarget<T>(flags: SiteFlags, work: (target: Target) => Promise<T>): Promise<T> {
  if (stackOf(flags) !== undefined) {
    return onSite(flags, async (site) =>
      work({
        ...(await remoteTarget(site)),
        stream: await site.stream(),
        forRepair: async () => ({ site, readsFiles: true }),
      }),
    );
  }
  const chosen = configuredStreams(flags).streams.size > 0 ? chooseStream(flags.path, flags) : undefined;
  const stream = chosen?.name ?? flags.stream ?? (flags.path && folderName(flags.path));
  // With no stream configured, every name maps to itself.
  const settings = chosen?.settings ?? parseStream({});
  return withDatabase(addressOf(flags), (target) =>
    work({ target, settings, stream, forRepair: () => siteOn(target, stream, settings, flags.path) }),
  );
}

/** It shares the comparison's connection, since the embedded database has only one. */
async function siteOn(target: Database, named: string | undefined, settings: Target["settings"], path?: string) {
  const known = await target.state.streams();
  const stream = named ?? (known.length > 0 ? onlyStream(known) : undefined);
  const stored = stream === undefined ? undefined : (await target.state.stream(stream).read()).facts?.root;
  const root =
    path ?? (typeof stored === "string" && (stored.startsWith("s3://") || existsSync(stored)) ? stored : undefined);
  if (stream === undefined || (root === undefined && known.length > 0)) {
    throw new UsageError("--repair must see that the stream has no backlog. Say where its files are, with --path.");
  }
  const [inbox, database] = [() => openInbox(root as string), async () => target];
  const run: Site["run"] = (operation, input) =>
    perform(operation, input, { stream, settings, clock: systemClock, inbox, database });
  return { site: { run }, readsFiles: root !== undefined };
}
