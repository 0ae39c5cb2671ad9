import type { PlannedCommit } from "../../pipeline/plan.ts";
import { counted, grouped, lines, table } from "../terminal.ts";
import { positionText, tablesText } from "./run.ts";

const COMMITS_LISTED = 40;
const COMMITS_DRAWN = 12;
const PARTS_DRAWN = 12;
const BAR_WIDTH = 48;

/** A commit's share of one source transaction. */
interface Part {
  readonly transaction: number;
  readonly rows: number;
  readonly continued: boolean;
  readonly split: boolean;
}

/** Gathers planned commits in bounded memory, and shows them. */
export class PlanView {
  private readonly listed: { readonly commit: PlannedCommit; readonly parts: readonly Part[] }[] = [];
  private readonly commitsOfSize = new Map<number, number>();
  private readonly causes = new Map<string, number>();
  private readonly sums = { commits: 0, rows: 0, transactions: 0, largestTransaction: 0, transactionsSplit: 0 };
  /** The rows so far of a transaction that the last commit split. */
  private carried = 0;

  add(commit: PlannedCommit): void {
    const { sums } = this;
    sums.commits++;
    sums.rows += commit.rows;
    this.commitsOfSize.set(commit.rows, (this.commitsOfSize.get(commit.rows) ?? 0) + 1);
    this.causes.set(commit.cause, (this.causes.get(commit.cause) ?? 0) + 1);
    const parts = commit.parts.map((rows, index) =>
      this.addPart(rows, commit.subpacket && index === commit.parts.length - 1),
    );
    if (!commit.subpacket) this.carried = 0;
    if (this.listed.length < COMMITS_LISTED) this.listed.push({ commit, parts: parts.slice(0, PARTS_DRAWN) });
  }

  summary() {
    const sizes = [...this.commitsOfSize].sort(([one], [other]) => one - other);
    const at = (share: number): number => {
      let seen = 0;
      for (const [size, commits] of sizes) {
        seen += commits;
        if (seen >= share * this.sums.commits) return size;
      }
      return 0;
    };
    const rowsPerCommit = { min: at(0), median: at(0.5), p95: at(0.95), max: at(1) };
    return { ...this.sums, rowsPerCommit, causes: Object.fromEntries(this.causes) };
  }

  text(): string {
    if (this.sums.commits === 0) return "No commit would be made.";
    return [this.listing(), this.picture(), this.summaryText()].join("\n\n");
  }

  private addPart(rows: number, split: boolean): Part {
    const { sums } = this;
    const continued = this.carried > 0;
    if (!continued) sums.transactions++;
    if (!continued && split) sums.transactionsSplit++;
    sums.largestTransaction = Math.max(sums.largestTransaction, this.carried + rows);
    this.carried = split ? this.carried + rows : 0;
    return { transaction: sums.transactions, rows, continued, split };
  }

  private listing(): string {
    const header = ["commit", "rows", "transactions", "tables", "up to", "cause"];
    if (this.listed[0]?.commit.token.partition) header.unshift("partition");
    const cells = this.listed.map(({ commit: { token, rows, transactions, tables, cause, subpacket } }) => {
      const why = `${cause}${subpacket ? " (subpacket)" : ""}`;
      const row = [token.commit, rows, transactions, tablesText(tables), positionText(token), why];
      return token.partition ? [token.partition, ...row] : row;
    });
    const more = this.sums.commits - cells.length;
    return lines(table(header, cells), more > 0 && `… and ${grouped(more)} more; --json lists them all`);
  }

  private picture(): string {
    const partition = this.listed[0]?.commit.token.partition;
    const drawn = this.listed.filter(({ commit }) => commit.token.partition === partition).slice(0, COMMITS_DRAWN);
    const widest = Math.max(1, ...drawn.map(({ commit }) => commit.rows));
    const bars = drawn.map(({ commit, parts }) => {
      const boxes = parts.map((part) => box(part, (BAR_WIDTH * part.rows) / widest));
      const more = commit.parts.length - parts.length;
      return `commit ${String(commit.token.commit).padEnd(3)}${boxes.join("")}${more > 0 ? ` +${grouped(more)}` : ""}`;
    });
    const of = partition ? ` of partition ${partition}` : "";
    return lines(`Source transactions in each commit${of}, as [number:rows]. A > or < marks a split.`, bars);
  }

  private summaryText(): string {
    const { commits, rows, transactions, rowsPerCommit, largestTransaction, transactionsSplit, causes } =
      this.summary();
    const listed = (counts: Record<string, number>) =>
      Object.entries(counts).map(([name, count]) => `${name} ${grouped(count)}`);
    return lines(
      `${counted(rows, "row")} of ${counted(transactions, "source transaction")} in ${counted(commits, "commit")}.`,
      `Rows in a commit: ${listed(rowsPerCommit).join(", ")}.`,
      `Largest transaction: ${counted(largestTransaction, "row")}. Transactions split: ${grouped(transactionsSplit)}.`,
      `Causes: ${listed(causes).join(", ")}.`,
    );
  }
}

function box({ transaction, rows, continued, split }: Part, width: number): string {
  const label = `${transaction}:${rows}`.padEnd(Math.round(width) - 2, "=");
  return `${continued ? "<" : "["}${label}${split ? ">" : "]"}`;
}
