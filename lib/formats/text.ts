import { Halt } from "../model/errors.ts";
import type { Restart, SeekPoint } from "../model/token.ts";
import { Checksum } from "./checksum.ts";
import { decoded, type TextContext } from "./encoding.ts";
import type { Batch, InputFile } from "./format.ts";
import { Restarts } from "./seek.ts";

/** A chunk, with the checksum of all the text before it. */
interface Held {
  readonly content: string | Buffer;
  readonly utf8: Buffer | undefined;
  readonly start: number;
  readonly before: Checksum;
  readonly restart: Restart | undefined;
}

export function countLines(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

/** Where an offset in a chunk falls in its UTF-8. It measures from the nearer end. */
function byteAt(content: Held["content"], utf8: Buffer, offset: number): number {
  if (typeof content !== "string") return offset;
  return 2 * offset < content.length
    ? Buffer.byteLength(content.slice(0, offset))
    : utf8.length - Buffer.byteLength(content.slice(offset));
}

/**
 * One reading of a file as text, in chunks of about 120 KB. Offsets count UTF-16 units from after any byte order
 * mark. At invalid bytes, it yields all the text before them and then throws a `Halt` with the line.
 */
export class FileText implements AsyncIterable<string> {
  private checksum = Checksum.EMPTY;
  private held: Held[] = [];
  private readonly restarts = new Restarts();
  private skippingTo: SeekPoint | undefined;
  /** Of all the text that has been yielded or skipped. */
  length = 0;

  constructor(
    private readonly file: InputFile,
    private readonly context: TextContext,
  ) {}

  async *[Symbol.asyncIterator](): AsyncGenerator<string> {
    let line = 1;
    try {
      for (let from: Restart | undefined, more = true; more; ) {
        more = false;
        for await (const { text, utf8, place } of decoded(this.file, this.context, from)) {
          if (text === "") continue;
          // ASCII is cut at the same offsets as its text.
          const [content, start, before] = [utf8?.length === text.length ? utf8 : text, this.length, this.checksum];
          const unwanted = (this.skippingTo?.offset ?? 0) - start;
          if (unwanted > 0) this.held = [];
          const restart = place && this.restarts.at({ offset: start, line, ...place }, before);
          this.held.push({ content, utf8, start, before, restart });
          this.checksum = before.with(utf8 ?? text);
          this.length += text.length;
          line += countLines(text);
          yield unwanted > 0 ? text.slice(unwanted) : text;
          from = this.skippingTo?.from;
          if (!from || from.offset <= this.length) continue;
          [this.length, line, this.checksum, more] = [from.offset, from.line, Checksum.restored(from.checksum), true];
          break;
        }
      }
    } catch (error) {
      throw error instanceof Halt ? error.at(this.file.name, line) : error;
    }
  }

  /** The `seek` of a batch whose first record starts there. Ask before reading it. */
  pointAt({ offset, line }: Pick<SeekPoint, "offset" | "line">): SeekPoint | undefined {
    const from = this.held.findLast(({ start }) => start <= offset)?.restart;
    return this.file.seeker?.pointAt({ offset, line, from }, offset);
  }

  /** If this returns a point, the text that follows starts there. Until then, empty chunks mark the time. */
  seek(): SeekPoint | undefined {
    const point = this.file.seeker?.take(this.length);
    this.skippingTo ??= point;
    return point;
  }

  /** Part of the text that is still held, in the file's own bytes. Undefined if those are not UTF-8. */
  utf8Between(from: number, to: number): Buffer[] | undefined {
    const parts: Buffer[] = [];
    for (const { content, utf8, start } of this.held) {
      if (!utf8) return undefined;
      const [first, last] = [Math.max(from - start, 0), Math.min(to - start, content.length)];
      if (first < last) parts.push(utf8.subarray(byteAt(content, utf8, first), byteAt(content, utf8, last)));
    }
    return parts;
  }

  /**
   * The `checksumAt` of a batch, for any offset from the last call's `upTo` to all that has been read. It stays valid.
   * Call it for every chunk, with or without events: the text before `upTo` is held until then.
   */
  checksums(upTo: number): Batch["checksumAt"] {
    const chunks = this.held;
    this.held = chunks.filter(({ start, content }) => start + content.length >= upTo);
    let last: { end: number; chunk: Held; checksum: Checksum } | undefined;
    return (end) => {
      const chunk = chunks.find(({ start, content }) => start <= end && end <= start + content.length);
      if (!chunk) throw new RangeError(`offset ${end} is not in this batch`);
      if (last?.chunk !== chunk || last.end > end) last = { end: chunk.start, chunk, checksum: chunk.before };
      const [from, to] = [last.end - chunk.start, end - chunk.start];
      const part = typeof chunk.content === "string" ? chunk.content.slice(from, to) : chunk.content.subarray(from, to);
      last = { end, chunk, checksum: last.checksum.with(part) };
      return last.checksum.digest();
    };
  }
}
