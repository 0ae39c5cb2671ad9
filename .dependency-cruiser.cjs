// A folder of lib/ imports only those before it here. docs/architecture.md says what each is for.
const LAYERS = [
  ...["model", "values", "expression", "config", "inbox", "formats", "commit", "apply", "modes", "mapping", "state"],
  ...["schema", "engines", "pipeline", "scheduler", "operations", "report", "lambda", "cdk", "rehearsal", "cli"],
];

const rule = (name, from, to) => ({ name, severity: "error", from, to });

module.exports = {
  forbidden: [
    ...LAYERS.slice(0, -1).map((layer, at) =>
      rule(
        `${layer}-imports-a-later-folder`,
        { path: `^lib/${layer}/` },
        { path: `^lib/(${LAYERS.slice(at + 1).join("|")})/` },
      ),
    ),
    rule("unlisted-folder", { path: `^lib/(?!(${LAYERS.join("|")})/|index.ts)` }, {}),
    rule("cycle", {}, { circular: true }),
    rule("lambda-imports-cdk", { path: "^functions/" }, { path: "^lib/(cdk|rehearsal|cli)/" }),
    rule(
      "one-engine-imports-the-other",
      { path: "^lib/engines/(postgres|mysql)/" },
      { path: "^lib/engines/(postgres|mysql)/", pathNot: "^lib/engines/$1/" },
    ),
    rule("producer-imports-the-json-reader", { path: "^lib/formats/producers/" }, { path: "^lib/formats/json/" }),
  ],
  options: { parser: "swc", tsPreCompilationDeps: true, includeOnly: "^(lib|bin|functions)/" },
};
