import type { EngineParts } from "../engine.ts";

export const mysql: EngineParts = {
  schemes: ["mysql"],
  driver: () => import("./connection/connect.ts"),
  script: () => import("./script.ts"),
  ddl: async () => (await import("./ddl.ts")).ddl,
  bootstrap: () => import("./operations/bootstrap.ts"),
  check: () => import("./operations/check.ts"),
  reload: () => import("./operations/reload.ts"),
  cutover: () => import("./operations/cutover.ts"),
  verify: async () => (await import("./operations/verify.ts")).verify,
};
