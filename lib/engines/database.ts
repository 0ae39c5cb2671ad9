import type { Driver } from "../apply/dialect.ts";
import type { TargetCatalog } from "../apply/facts.ts";
import { LoadWriter } from "../apply/loads/load-writer.ts";
import { ModeWriter } from "../apply/modes/writer.ts";
import type { Result, Text } from "../apply/session.ts";
import type { Target } from "../apply/target.ts";
import type { Engine } from "../model/change.ts";
import { StateStore } from "../state/store.ts";
import { execute, inTransaction } from "../state/tables.ts";

export interface Queries {
  /** Runs one statement, with parameters `$1`, `$2` and so on. Throws `SqlError` if the database refuses it. */
  query(sql: string, params?: readonly Text[]): Promise<Result>;
}

/** A target, and what the commands around a run need of it. */
export interface Database extends Target, Queries {
  readonly engine: Engine;
  readonly query: Queries["query"];
  readonly state: StateStore;
  /** Creates Tidegate's own tables or brings them up to date, as `claim` does. */
  migrate(): Promise<void>;
  /** Runs a file of statements. An `SqlError` starts with the line, as in `line 12: `. */
  runScript(sql: string): Promise<void>;
  /** Commits if `work` returns, and rolls back if it throws. */
  transaction<T>(work: (queries: Queries) => Promise<T>): Promise<T>;
}

/** `connectAgain` opens another connection, for loads. The embedded database has only one. */
export function databaseOn(engine: Engine, driver: Driver, connectAgain?: () => Promise<Driver>): Database {
  const state = new StateStore(driver);
  const query: Queries["query"] = async (sql, params) => (await execute(driver, [{ sql, params }]))[0] as Result;
  return {
    engine,
    state,
    query,
    transaction: (work) => inTransaction(driver, () => work({ query })),
    migrate: () => driver.migrate(),
    runScript: (sql) => driver.runScript(sql),
    readCatalog: (schemas, isOpen) => driver.readCatalog(schemas, isOpen),
    claim: (stream, partition) => state.stream(stream).claim(partition),
    reassign: (stream, decide) => state.stream(stream).reassign(decide),
    readLedger: (stream, files) => state.stream(stream).readLedger(files),
    saveHalt: (stream, halt, facts, partition) => state.stream(stream).saveHalt(halt, facts, partition),
    close: () => driver.session.close(),
    async writer(stream, catalog, policy) {
      await driver.prepareToWrite(policy.constraints);
      const store = state.stream(stream);
      const { loads } = policy;
      // A load has its own way of writing ahead, and a database in this process gains nothing by it.
      const inTurn = { ...policy, sendsAhead: undefined };
      const parts = {
        driver,
        catalog: catalog as TargetCatalog,
        policy: inTurn,
        bookkeeping: store.bookkeeping.bind(store),
      };
      if (!loads || !connectAgain)
        return new ModeWriter(driver, parts.bookkeeping, parts.catalog, connectAgain ? policy : inTurn);
      return new LoadWriter({ ...parts, loads, connectAgain, createWriter: (...given) => new ModeWriter(...given) });
    },
  };
}
