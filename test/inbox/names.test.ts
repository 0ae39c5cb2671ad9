import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parseStream } from "../../lib/config/index.ts";
import { beforeFloor } from "../../lib/inbox/floor.ts";
import { isIgnored, parsePath } from "../../lib/inbox/names.ts";
import { compareBytes } from "../../lib/inbox/natural.ts";
import { compareInLane, orderedName } from "../../lib/inbox/order.ts";
import { tablesOf } from "../../lib/inbox/tables.ts";
import { qualifiedName } from "../../lib/model/change.ts";

const tableOf = (name, neighbours = []) => {
  const files = [name, ...neighbours].map((each) => ({ path: parsePath(each) }));
  const table = tablesOf(files, "").tableOf(parsePath(name));
  return table && qualifiedName(table);
};
const sorted = (names) =>
  names
    .map((name) => orderedName(name, "name"))
    .sort(compareInLane)
    .map(({ name }) => name);

describe("a path gives a lane and a table", () => {
  it.each([
    ["000042.jsonl", "*", undefined],
    ["t.csv", "t*", "t"],
    ["orders-1.csv", "orders*", "orders"],
    ["orders1.avro", "orders*", "orders"],
    ["orders7.csv", "orders*", "orders"],
    ["orders (1).csv", "orders*", "orders"],
    ["order_items_0007.csv.gz", "order_items*", "order_items"],
    ["t-2026-03-01.csv", "t*", "t"],
    ["t_2026-03-01T03-04-05Z_final.CSV", "t*", "t"],
    ["t1-5.csv", "t1*", "t1"],
    ["t_1-0005.csv", "t_1*", "t_1"],
    ["orders_2024_archive-3.csv", "orders_2024_archive*", "orders_2024_archive"],
    ["shop.orders-1.csv", "shop.orders*", "shop.orders"],
    ["Aufträge 3.csv", "Aufträge*", "Aufträge"],
    ["part-00000-1f0e2d3c-c000.snappy.parquet", "*", undefined],
    ["orders/full-1.csv", "orders/*", "orders"],
    ["2026/03/01/orders-1.csv", "orders*", "orders"],
    ["dt=2026-03-01/orders/part-1.parquet", "orders/*", "orders"],
    ["orders/year=2026/month=3/day=1/hour=04/a.csv", "orders/*", "orders"],
    ["orders/region=eu/dt=2026-03-01/a.csv", "orders/region=eu/*", "orders"],
    ["shop/t/LOAD0000000A.csv", "shop/t/*", "shop.t"],
    ["shop/t/SEGMENT2_LOAD0000000A.csv", "shop/t/SEGMENT2_*", "shop.t"],
    ["shop/t/p1/LOAD00000001.csv", "shop/t/p1/*", "shop.t"],
    ["dms/shop/t/LOAD00000001.csv", "dms/shop/t/*", "shop.t"],
    ["shop/t/20260301-030405000.csv.gz", "shop/t/*", "shop.t"],
    ["out/SHOP.T_2_2026-03-01_03-04-05.123.json", "out/SHOP.T_2*", "SHOP.T_2"],
    [
      "topics/db.shop.t/partition=3/db.shop.t+3+0000000100.json",
      "topics/db.shop.t/partition=3/db.shop.t+3+*",
      "shop.t",
    ],
    ["topics/t/year=2026/month=03/day=01/t+1+0000000100.json", "topics/t/t+1+*", "t"],
  ])("%s", (name, lane, table) => {
    expect([parsePath(name).lane, tableOf(name)]).toEqual([lane, table]);
  });

  it("tells a named partition from a table by its neighbours", () => {
    expect(tableOf("shop/t/east/LOAD00000001.csv", ["shop/u/LOAD00000001.csv"])).toBe("shop.t");
    expect(tableOf("dms/shop/p1/LOAD00000001.csv", ["dms/shop/p1/20260301-030405000.csv"])).toBe("shop.p1");
  });

  it("falls back on the root's own name", () => {
    expect(tablesOf([], "in/orders/").tableOf(parsePath("1.csv"))?.name).toBe("orders");
  });
});

describe("one series is one lane, in its producer's order", () => {
  const dates = ["2025-12-31-23", "2026-01-02-00", "2026-02-01-00", "2026-11-20-05"].map((date) => date.split("-"));
  const sequences = {
    YYYYMMDD: [0, 1, 2],
    YYYYMMDDHH: [0, 1, 2, 3],
    YYYYMM: [0, 1],
    MMYYYYDD: [1, 0, 2],
    DDMMYYYY: [2, 1, 0],
  };
  const dated = Object.values(sequences).flatMap((fields) =>
    ["/", "-", "_", ""].map((delimiter) =>
      dates.map((date, index) => `shop/t/${fields.map((field) => date[field]).join(delimiter)}/${9 - index}.csv`),
    ),
  );

  it.each([
    [["a.jsonl", "b.jsonl", "c.jsonl"]],
    [["c-9.jsonl", "c-10.jsonl.gz", "c-100.jsonl"]],
    [["orders.csv", "orders (1).csv", "orders (10).csv"]],
    [["000000010000000000000009.json", "00000001000000000000000A.json", "000000010000000000000010.json"]],
    [["wal-0000000f.json", "wal-00000010.json", "wal-a0000000.json"]],
    [["1f0e2d3c-1111-2222.json", "abcdefab-1111-2222.json"]],
    [["2026/03/01/03/cdc-1-2026-03-01-03-04-05-ffe1-77", "2026/03/01/04/cdc-2-2026-03-01-04-00-00-0abc-x"]],
    [["t/LOAD00000009.csv", "t/LOAD0000000A.csv", "t/LOAD00000010.csv", "t/20260301-030405000.csv"]],
    [["t/2026/03/01/20260301-030405000.csv", "t/20260302-030405000.csv"]],
    ...dated.map((names) => [names]),
  ])("%j", (names) => {
    expect(new Set(names.map((name) => parsePath(name).lane)).size).toBe(1);
    expect(sorted(names.toReversed())).toEqual(names);
  });

  it("sorts numbers of any size and padding by value", () => {
    const number = fc.tuple(fc.bigInt(0n, 10n ** 40n), fc.nat(30));
    fc.assert(
      fc.property(fc.constantFrom("", "c-", "é ", "x"), number, number, (stem, [a, padA], [b, padB]) => {
        const name = (value, pad) => orderedName(`${stem}${String(value).padStart(pad, "0")}.jsonl`, "name");
        if (a !== b) expect(compareInLane(name(a, padA), name(b, padB)) < 0).toBe(a < b);
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  it("gives any names one order, whatever order they are listed in", () => {
    const name = fc.string({ unit: fc.constantFrom(..."0019aF-_./ +é😀～"), minLength: 1 });
    fc.assert(
      fc.property(fc.uniqueArray(name), (names) => {
        expect(sorted(names.toReversed())).toEqual(sorted(names));
      }),
      { seed: 2 },
    );
  });

  it("compares bytes as S3 does", () => {
    expect(compareBytes("～", "😀")).toBeLessThan(0);
  });
});

it.each([
  ["t/", true],
  ["_SUCCESS", true],
  ["t/.1.csv.swp", true],
  ["1.jsonl.part", true],
  ["1.TMP", true],
  ["~$orders.csv", true],
  ["t_$folder$", true],
  [".git/HEAD", true],
  ["t/_temporary/0/part-1.csv", true],
  ["t+0+0000000000.keys.json", true],
  ["t+0+0000000000.headers.avro", true],
  ["api.keys.csv", false],
  ["shop/_audit/LOAD00000001.csv", false],
])("%s is ignored: %s", (name, ignored) => {
  expect(isIgnored(name)).toBe(ignored);
});

it.each([
  ["20260301", "t/20260228-235959000.csv", true],
  ["20260301", "t/20260301-000000000.csv", false],
  ["20260301", "t/LOAD00000001.csv", true],
  ["20260301-12", "cdc/CDC_TXN-20260301115959000.csv", true],
  ["2026-03-01T12:00:00Z", "cdc/CDC_TXN-20260301120000000.csv", false],
  ["2026-03", "orders-2026-02-28.csv", true],
  ["2026/03/01", "t/dt=2026-02-28/9.json", true],
  ["2026/03/01/12", "t/dt=2026-03-01/9.json", false],
  ["20260301", "orders.csv", false],
  ["shop/t/20260301-030405000.csv", "shop/u/20260301-030404999.csv", true],
  ["shop/t/20260301-030405000.csv", "shop/t/20260301-030405000.csv", false],
  ["10.jsonl", "9.jsonl", true],
  ["0010", "c-9.jsonl", true],
  ["c-10.jsonl", "c-10.jsonl", false],
  ["orders-5.csv", "customers-7.csv", false],
  ["orders-5.csv", "customers.csv", false],
  ["orders-5.csv", "order-9.csv", false],
  ["orders/orders-5.csv", "customers/customers-7.csv", false],
  ["orders/orders-5.csv", "zones/zones-4.csv", true],
  ["t2-5.csv", "t1/t1-9.csv", false],
  ["t/incr-5.csv", "t/full-9.csv", true],
  ["2026-03-01T9:00", "t/20260301-100000000.csv", false],
  ["2026-12-1", "t/20261202-000000000.csv", false],
  ["2026-3-1", "t/20260228-000000000.csv", true],
  ["b.csv", "t/a.csv", true],
  ["b.jsonl", "a.jsonl", true],
  ["LOAD0000000A.csv", "t/LOAD00000009.csv", true],
  ["LOAD0000000A.csv", "t/LOAD00000010.csv", false],
  ["LOAD00000010.csv", "t/LOAD0000000F.csv", true],
  ["LOAD0000000A.csv", "t/20260301-030405000.csv", false],
])("with startAt %s, %s is before the floor: %s", (startAt, name, before) => {
  expect(beforeFloor(startAt)(parsePath(name))).toBe(before);
});

describe("startAt", () => {
  it.each([
    "16/B374D848",
    "00000027:00000008:0005",
    "0x00000027000000080005",
    "mysql-bin.000007:700",
    "3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5",
    "0-1-100",
    "scn:5100010",
  ])("as the source position %s leaves only load files unread", (startAt) => {
    const early = beforeFloor(parseStream({ startAt }).startAt);
    expect(["0.jsonl", "s/t/LOAD00000001.csv"].map((name) => early(parsePath(name)))).toEqual([false, true]);
  });

  it.each(["checkpoint:V1#27#mysql-bin-changelog.157832:1975", "scn:5x", "0x27"])("is refused as %s", (startAt) => {
    expect(() => parseStream({ startAt })).toThrow("position in the source's log");
  });

  it.each(["2026/03", "2026/03/01", "2026-03-01T12:00:00.123456", "a/1.csv", "0000000A", "mysql-bin.000007.json"])(
    "may be %s",
    (startAt) => expect(parseStream({ startAt }).startAt).toBe(startAt),
  );
});
