/** What an engine implements. Each part is loaded when first asked for, so a run pays only for the driver. */

import type { Driver } from "../apply/dialect.ts";
import type { DdlDialect } from "../schema/dialect.ts";
import type { ServerAddress } from "./common/login.ts";
import type { ScriptStatement } from "./common/script.ts";
import type { BootstrapPart } from "./parts/bootstrap.ts";
import type { CheckPart } from "./parts/check.ts";
import type { CutoverPart } from "./parts/cutover.ts";
import type { ReloadPart } from "./parts/reload.ts";
import type { VerifyPart } from "./parts/verify.ts";

export interface EngineParts {
  /** What its URLs start with. */
  readonly schemes: readonly string[];
  driver(): Promise<{ connect(address: string | ServerAddress): Promise<Driver> }>;
  script(): Promise<{ splitScript(script: string): ScriptStatement[] }>;
  ddl(): Promise<DdlDialect>;
  bootstrap(): Promise<BootstrapPart>;
  check(): Promise<CheckPart>;
  reload(): Promise<ReloadPart>;
  cutover(): Promise<CutoverPart>;
  verify(): Promise<VerifyPart>;
}
