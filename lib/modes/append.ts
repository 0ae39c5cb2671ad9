import { derived, withNulls } from "../apply/modes/expansion.ts";
import type { ColumnNames, Mode } from "./mode.ts";

export const append = ({ sequence = "_seq" }: ColumnNames): Mode => ({
  columns: [{ name: sequence, kind: "integer" }],
  sequence,
  versionKey: [sequence],
  keepsRemoved: true,
  logsChanges: true,
  bind: () => ({ expand: (row) => [derived(row, "insert", withNulls(row, row.values))] }),
});
