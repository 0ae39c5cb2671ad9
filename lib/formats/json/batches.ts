import type { SourceEvent } from "../../model/change.ts";
import { Halt } from "../../model/errors.ts";
import type { Batch, InputFile } from "../format.ts";
import { LIMITS } from "../limits.ts";
import { SKIPPING } from "../seek.ts";
import type { FileText } from "../text.ts";
import type { JsonReader } from "./reader.ts";

const SHORT_RECORD = 64 * 1024;

/** Feeds a file's text to the reader. The good records before a fault are yielded before it is thrown. */
export async function* batchesOf(
  file: FileText,
  { name, onUnfinishedLine }: InputFile,
  reader: JsonReader,
): AsyncGenerator<Batch> {
  let unread = "";
  let needed = 0;

  /** Reads what is unread, and then `more`. */
  function* read(isLast: boolean, more = ""): Generator<Batch> {
    const events: SourceEvent[] = [];
    const start = reader.offset;
    const seek = file.pointAt({ offset: start, line: reader.line });
    let halt: Halt | undefined;
    const readOn = (text: string) => {
      const from = reader.offset;
      unread += text;
      reader.read(unread, isLast, events);
      unread = unread.slice(reader.offset - from);
    };
    try {
      // Most records end with their line. Joining no more than that to the last chunk's rest saves copying this one.
      const lineEnd = needed < SHORT_RECORD ? more.indexOf("\n") + 1 : 0;
      if (lineEnd > 0) readOn(more.slice(0, lineEnd));
      // For the same reason, what follows the last line break is likely to be half a record, and waits for the rest.
      const lastEnd = more.lastIndexOf("\n") + 1 || more.length;
      readOn(more.slice(lineEnd, lastEnd));
      unread += more.slice(lastEnd);
    } catch (error) {
      if (!(error instanceof Halt)) throw error;
      halt = error.at(name);
    }
    // A long record is scanned again only when its text has grown fourfold, which keeps the work linear.
    needed = Math.min(unread.length * 4, LIMITS.recordSize + 1);
    const checksumAt = file.checksums(reader.offset);
    if (events.length > 0) yield { events, checksumAt, seek };
    if (halt) throw halt;
    const point = events.length > 0 && !isLast && file.seek();
    if (!point) return;
    reader.moveTo(point);
    [unread, needed] = ["", 0];
  }

  const chunks = file[Symbol.asyncIterator]();
  try {
    for (;;) {
      let next: IteratorResult<string>;
      try {
        next = await chunks.next();
      } catch (error) {
        if (error instanceof Halt) yield* read(false);
        throw error;
      }
      if (next.done) break;
      if (next.value === "") yield SKIPPING;
      else if (unread.length + next.value.length >= needed) yield* read(false, next.value);
      else unread += next.value;
    }
    yield* read(!onUnfinishedLine);
    if (unread !== "" || reader.isInsideArray) onUnfinishedLine?.(reader.line);
  } finally {
    await chunks.return(undefined);
  }
}
