import type { Result } from "../../apply/session.ts";
import { Transient } from "../../model/errors.ts";
import type { DdlDialect } from "../../schema/dialect.ts";

/** Runs `work` under the lock that all of Tidegate's DDL takes. */
export async function withDdlLock<T>(
  query: (sql: string) => Promise<Result>,
  { lock, unlock }: DdlDialect,
  work: () => Promise<T>,
): Promise<T> {
  if ((await query(lock)).rows[0]?.[0] !== "1")
    throw new Transient("Another run is still changing the target's tables.");
  try {
    return await work();
  } finally {
    // If this fails the connection is gone, and the lock with it.
    await query(unlock).catch(() => undefined);
  }
}
