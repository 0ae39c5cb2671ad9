import type { StreamWriter, Totals } from "../apply/target.ts";
import type { Token } from "../model/token.ts";

/** Opens a target transaction for rows that no run is reading, as of a replay or a repair. Its commit moves no cursor. */
export async function beginOutsideRun(writer: StreamWriter, token: Token) {
  const transaction = writer.begin(token);
  // Keeping nothing opens the transaction, which takes the stream's lock.
  await transaction.keepRejects([]);
  const unmoved = { cursors: new Map(), rule: token.rule, ledger: [], pruned: [], spentDirectives: [] };
  return { transaction, commit: (totals = new Map<string, Totals>()) => transaction.commit({ ...unmoved, totals }) };
}
