import type { TableSettings } from "../config/mapping.ts";
import { memoize } from "../model/collections.ts";
import { append } from "./append.ts";
import { history } from "./history.ts";
import type { ColumnNames, Mode } from "./mode.ts";
import { softDelete } from "./soft-delete.ts";

const MODES: Record<NonNullable<TableSettings["mode"]>, (names: ColumnNames) => Mode> = {
  mirror: () => ({ columns: [] }),
  "soft-delete": softDelete,
  history,
  append,
};

export const modeOf = memoize(({ mode = "mirror", modeColumns = {} }: TableSettings) => ({
  name: mode,
  ...MODES[mode](modeColumns),
}));
