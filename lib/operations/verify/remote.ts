/** A stack's database as the target of a comparison, by way of the admin function. */

import * as z from "zod";
import { keyedTables } from "../../apply/facts.ts";
import { SqlError } from "../../apply/session.ts";
import type { StreamSettings } from "../../config/stream.ts";
import { ENGINES } from "../../engines/index.ts";
import { Halt } from "../../model/errors.ts";
import { defineOperation } from "../operation.ts";
import type { Site } from "../site.ts";
import type { Compared } from "./index.ts";

/** The catalog loses its functions on the way, and a comparison calls none but `withKey`. */
export const describeTarget = defineOperation({
  name: "verify-target",
  input: z.strictObject({}),
  run: async ({ settings, readCatalog }) => ({ settings, catalog: await readCatalog() }),
});

export const readTarget = defineOperation({
  name: "verify-query",
  input: z.strictObject({ sql: z.string() }),
  async run({ database }, { sql }) {
    const { engine, query } = await database();
    for (const statement of (await ENGINES[engine].verify()).snapshot) await query(statement);
    try {
      return await query(sql);
    } catch (error) {
      if (error instanceof SqlError) return { refusal: error.message };
      throw error;
    } finally {
      await query("ROLLBACK");
    }
  },
});

/** No transaction outlasts a call, so each query sees its own moment. */
export async function remoteTarget(site: Pick<Site, "run">): Promise<{ target: Compared; settings: StreamSettings }> {
  const { settings, catalog } = await site.run(describeTarget, {});
  const { engine } = catalog;
  const framing = [...(await ENGINES[engine].verify()).snapshot, "ROLLBACK"];
  const query: Compared["query"] = async (sql) => {
    const result = framing.includes(sql) ? { count: 0, columns: [], rows: [] } : await site.run(readTarget, { sql });
    if ("refusal" in result) throw new Halt({ code: "target", cause: result.refusal, remedy: "" });
    return result;
  };
  return { settings, target: { engine, query, readCatalog: async () => ({ ...catalog, withKey: keyedTables() }) } };
}
