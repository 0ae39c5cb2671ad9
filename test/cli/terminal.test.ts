import { expect, it } from "vitest";
import { lines } from "../../lib/cli/terminal.ts";

it("joins as many lines as a large reject has, and leaves out those that do not apply", () => {
  const records = Array.from({ length: 300_000 }, (_, at) => `record ${at}`);
  const joined = lines("head", false, records, [], undefined, "", "tail").split("\n");
  expect(joined).toHaveLength(300_002);
  expect([joined[0], joined[1], joined.at(-2), joined.at(-1)]).toEqual(["head", "record 0", "record 299999", "tail"]);
});
