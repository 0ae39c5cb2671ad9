import { type BigIntStats, fstatSync, statSync } from "node:fs";
import { type FileHandle, open, readdir, stat } from "node:fs/promises";
import { basename, dirname, join, resolve, sep } from "node:path";
import { Outdated, Unavailable, UsageError } from "../model/errors.ts";
import type { ListableInbox, Page, StoredFile } from "./inbox.ts";
import { isIgnored } from "./names.ts";
import { compareBytes } from "./natural.ts";

/** Two of the chunks that readers work in, so that none has to be copied together. */
const CHUNK_BYTES = 240 * 1024;

/** The change time is part of it because a copy can keep the size and the modification time. */
const versionOf = ({ size, mtimeNs, ctimeNs }: BigIntStats): string =>
  [size, mtimeNs, ctimeNs].map((part) => part.toString(36)).join("-");

const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException).code;
const isGone = (error: unknown): boolean => codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR";

const unreadable = (path: string, error: unknown): Unavailable =>
  new Unavailable(`${path} cannot be read (${codeOf(error)}). Make it readable, or move it out of the stream.`, {
    cause: error,
  });

/** A local folder, or one file. Symbolic links are followed. */
export class FolderInbox implements ListableInbox {
  readonly kind: "folder" | "file";
  readonly prefix: string;
  readonly #folder: string;

  constructor(readonly location: string) {
    this.kind = kindOf(location);
    this.#folder = this.kind === "file" ? dirname(resolve(location)) : resolve(location);
    this.prefix = join(this.#folder, sep).replaceAll(sep, "/");
  }

  async list(after: string): Promise<Page> {
    const files = await this.#visit(this.kind === "file" ? basename(this.location) : "", []);
    const wanted = files.filter(({ name }) => compareBytes(name, after) > 0);
    return { files: wanted.sort((one, other) => compareBytes(one.name, other.name)), more: false };
  }

  async *read(file: StoredFile): AsyncIterable<Uint8Array> {
    const handle = await this.#open(file);
    try {
      const chunkAt = (start: number) => {
        const chunk = start < file.size ? readUnchanged(handle, file, start, start + CHUNK_BYTES) : undefined;
        // Its error is thrown where it is awaited.
        chunk?.catch(() => undefined);
        return chunk;
      };
      // The next chunk is read while this one is parsed.
      for (let start = CHUNK_BYTES, next = chunkAt(0); next !== undefined; start += CHUNK_BYTES) {
        const chunk = await next;
        next = chunkAt(start);
        yield chunk;
      }
    } finally {
      await handle.close();
    }
  }

  async readRange(file: StoredFile, start: number, end: number): Promise<Uint8Array> {
    const handle = await this.#open(file);
    return readUnchanged(handle, file, start, end).finally(() => handle.close());
  }

  async #open({ name }: StoredFile): Promise<FileHandle> {
    const path = join(this.#folder, name);
    return open(path).catch((error) => {
      throw isGone(error) ? new Outdated(`${name} was removed before it was read`) : unreadable(path, error);
    });
  }

  /** `above` identifies the folders that lead here, so that a link back to one of them is not followed. */
  async #visit(name: string, above: readonly string[], linked = false): Promise<StoredFile[]> {
    const path = join(this.#folder, name);
    try {
      const stats = await stat(path, { bigint: true });
      if (stats.isFile()) {
        return [{ name, version: versionOf(stats), size: Number(stats.size), modifiedMs: Number(stats.mtimeMs) }];
      }
      const identity = `${stats.dev}:${stats.ino}`;
      if (!stats.isDirectory() || above.includes(identity)) return [];
      const entries = (await readdir(path, { withFileTypes: true })).filter((entry) => !entry.name.startsWith("."));
      const visits = entries.map((entry) =>
        this.#visit(name === "" ? entry.name : `${name}/${entry.name}`, [...above, identity], entry.isSymbolicLink()),
      );
      return (await Promise.all(visits)).flat();
    } catch (error) {
      if (error instanceof Unavailable) throw error;
      // A file removed during the walk is simply not listed. A broken link, or a name that is not UTF-8, may hide changes.
      const removed = isGone(error) && !linked && !name.includes("\ufffd");
      if (above.length > 0 && (removed || isIgnored(name))) return [];
      throw unreadable(path, error);
    }
  }
}

function kindOf(path: string): "folder" | "file" {
  try {
    const stats = statSync(path);
    if (stats.isDirectory() || stats.isFile()) return stats.isFile() ? "file" : "folder";
  } catch (error) {
    if (!isGone(error)) throw unreadable(path, error);
    throw new UsageError(`${path} does not exist. Give a folder, a file or s3://bucket/prefix.`);
  }
  throw new UsageError(`${path} is not a folder or a regular file. Save the changes to a file first.`);
}

/** Looks at the version after reading, so that no byte of another version is ever handed on. */
async function readUnchanged(handle: FileHandle, file: StoredFile, start: number, end: number): Promise<Uint8Array> {
  const buffer = Buffer.allocUnsafe(Math.max(0, Math.min(end, file.size) - start));
  let filled = 0;
  while (filled < buffer.length) {
    const { bytesRead } = await handle.read(buffer, filled, buffer.length - filled, start + filled);
    if (bytesRead === 0) break;
    filled += bytesRead;
  }
  const now = fstatSync(handle.fd, { bigint: true });
  // The next run proves by checksum that a file which grew was only added to.
  const isSame = versionOf(now) === file.version || (file.mayGrow && now.size > file.size);
  if (filled < buffer.length || !isSame) {
    throw new Outdated(`${file.name} changed while it was read`);
  }
  return buffer;
}
