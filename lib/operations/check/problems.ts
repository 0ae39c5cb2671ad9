import type { HaltDetails } from "../../model/errors.ts";

/** Beyond so many of one code, further ones are only counted. */
const MAX_PER_CODE = 200;

export interface Problem extends Omit<HaltDetails, "code" | "sensitive"> {
  /** `halt`: the stream would stop there. */
  readonly severity: "halt" | "warning";
  /** A halt's or a warning's code, or `privilege`, `unreachable`, `row-by-row`, `foreign-key` or `incomplete`. */
  readonly code: string;
  /** How often it was met. The file and line are those of the first time. */
  readonly count: number;
}

export type Found = Omit<Problem, "severity" | "count">;

/** Collects problems, each once and in bounded memory. */
export class Problems {
  private readonly found = new Map<string, Problem>();
  private readonly perCode = new Map<string, number>();

  halt(found: Found): void {
    this.add("halt", found);
  }

  warn(found: Found): void {
    this.add("warning", found);
  }

  ranOutOfTime(filesRead: number, files: number, remedy: string): void {
    this.warn({ code: "incomplete", cause: `time ran out after ${filesRead} of ${files} files`, remedy });
  }

  /** Takes in another's problems, each with the changes that `revise` gives. */
  absorb(other: Problems, revise: (problem: Problem) => Partial<Problem>): void {
    for (const problem of other.found.values()) {
      const revised = { ...problem, ...revise(problem) };
      this.add(revised.severity, revised, revised.count);
    }
  }

  /** Halts first. */
  list(): Problem[] {
    return [...this.found.values()].sort((one, other) => one.severity.localeCompare(other.severity));
  }

  add(severity: Problem["severity"], { code, cause, remedy, file, line, table, column }: Found, times = 1): void {
    const kind = `${severity} ${code}`;
    // A fault that names no table belongs to its file, and each such file has to be fixed.
    let id = JSON.stringify([kind, cause, table ?? file]);
    let found: Found = { code, cause, remedy, file, line, table, column };
    const others = this.perCode.get(kind) ?? 0;
    if (!this.found.has(id) && others >= MAX_PER_CODE) {
      id = kind;
      found = { code, cause: `there are more of the kind ${code}`, remedy: "Fix those above first." };
    } else if (!this.found.has(id)) this.perCode.set(kind, others + 1);
    const first = this.found.get(id) ?? { severity, ...found, count: 0 };
    this.found.set(id, { ...first, count: first.count + times });
  }
}
