/** What a file says, in the source's own names. Every format is read into these. */

/** A nested JSON object or array, exactly as the file has it. */
export class JsonText {
  constructor(readonly text: string) {}
}

/**
 * One column's value. Numbers, dates and times are text, so that nothing rounds them.
 * `null` is NULL, and `undefined` is *not sent*.
 */
export type Cell = string | boolean | Uint8Array | JsonText | null | undefined;

export type TypeKind =
  | "text"
  | "integer"
  | "decimal"
  | "float"
  | "boolean"
  | "date"
  | "time"
  | "timestamp"
  | "timestamptz"
  | "interval"
  | "binary"
  | "bits"
  | "json"
  | "uuid"
  | "array"
  | "other";

export type Engine = "postgres" | "mysql";

/** A column's type, in terms that sources and targets share. */
export interface ColumnType {
  readonly kind: TypeKind;
  /** Characters of text, or bits of an integer, a float or a bit string. */
  readonly length?: number;
  /** Digits of a decimal, or fractional digits of a time. */
  readonly precision?: number;
  readonly scale?: number;
  readonly unsigned?: boolean;
  readonly element?: ColumnType;
  /** The type as a database names it. From a file this is users' text, and not safe as SQL. */
  readonly native?: { readonly engine: Engine; readonly name: string };
}

export interface TableName {
  /** Only for a source that has databases above its schemas, and only where the records name one. */
  readonly database?: string | undefined;
  readonly schema: string | undefined;
  readonly name: string;
}

export const qualifiedName = (table: TableName): string =>
  table.schema === undefined ? table.name : `${table.schema}.${table.name}`;

export interface SourceColumn {
  readonly name: string;
  /** What the file declares, where it does. It describes the cell after `decoder` has run. */
  readonly type?: ColumnType;
  /**
   * For a format that only the target's type can settle, such as days or hex digits. Asked once for each
   * layout. What it returns sees no NULL or unsent cell, and throws `BadValue` rather than guess.
   */
  readonly decoder?: (target: ColumnType) => ((cell: Cell) => Cell) | undefined;
  /** A producer's own column, such as a commit timestamp: written if the target has it, else dropped. */
  readonly optional?: boolean;
  /** It is no column of the file, but the result of a table's `set` for the target column `name`. */
  readonly computed?: { readonly name: string; readonly reads: readonly string[]; readonly fixed: boolean };
}

/** The kind of database that a record came from. */
export type SourceEngine = "postgres" | "mysql" | "oracle" | "sqlserver" | "db2";

/** A table and the columns that a record gives. Readers reuse layouts, since later stages cache by identity. */
export interface Layout {
  readonly table: TableName;
  readonly columns: readonly SourceColumn[];
  /** Known where the records name it, or where their producer reads only one kind. */
  readonly sourceEngine?: SourceEngine | undefined;
  /** The source's key, where the file names it. */
  readonly key?: readonly string[];
  /** The producer leaves out NULL columns, so in an update an absent column is NULL rather than not sent. */
  readonly omitsNulls?: boolean;
}

/** `upsert` is a snapshot row, or a row with no operation. */
export type Operation = "insert" | "update" | "upsert" | "delete" | "truncate";

/** Where a record lies in its file. */
export interface Located {
  /** The line that it starts on, from 1. In Parquet, its row. */
  readonly line: number;
  /** Where it ends in the decoded text, before any line break. In Parquet, its row. Shared by a record's events. */
  readonly end: number;
  /** Whether its transaction commits before the position in `startAt`, where the record itself shows that. */
  readonly beforeStart?: boolean | undefined;
}

/** A position that the producer is sure to raise, by which its resends are known. */
export interface SourcePosition {
  /** Formatted so that a longer text, or else a greater one, is later. */
  readonly order: string;
  /** The commit time, formatted so that a greater text is later. */
  readonly time?: string | undefined;
  /** What the producer's operators would look for in a log, such as Restart 1 and 2. */
  readonly labels?: Readonly<Record<string, string>>;
}

/**
 * Which entry of the source's log a change is. It promises less than a `SourcePosition`: changes can share an order,
 * and a lane that merges a queue's partitions can hold them out of order.
 */
export interface LogEntry {
  /** Names the log. Orders in different logs are not compared. */
  readonly log: string;
  /** Of one width, so that a greater text is later. */
  readonly order: string;
  /** What the producer counted `order` from, where a restart can change that. Empty if it did not know. */
  readonly base?: string | undefined;
  /** With the operation and the table, this tells the change from others. It is the same in a resend. */
  readonly id: string;
  /** Rises among the changes of one order. It may fall after a delete, which can be half of a key change. */
  readonly step?: string | undefined;
  /** Rises among the changes of one order. Where it does not, MySQL has compressed several statements into one event. */
  readonly row?: number | undefined;
  /** Equal rows can have one id, as the rows of a COPY do. They then come together. */
  readonly shared: boolean;
  /** The commit time, formatted so that a greater text is later. */
  readonly time: string | undefined;
  /** The producer never lowers `order`, except when it resends. */
  readonly rises: boolean;
  /** `log` names one server, so an earlier order with a later time means that the server was reset. */
  readonly namesServer: boolean;
  /** The lane is known to hold the changes in the order that the producer sent them. */
  readonly inOrder: boolean;
}

/** What a reject keeps beside a change from which it has left masked and dropped columns out. */
export interface Kept {
  readonly position: string;
  readonly withheld: readonly string[];
  /** What the stream's expressions made of the whole change. */
  readonly results: Readonly<Record<string, unknown>>;
}

/** How a field must be written to reach its column unparsed. `unpadded text` does not end in a space. */
export type FieldForm = RegExp | "text" | "unpadded text";

/** Rows of a load as delimited text, each with its line break. Each is an upsert, and a source transaction. */
export interface RawRows {
  readonly text: string;
  /** The same text as the file has it, which saves encoding it again. */
  readonly utf8?: readonly Uint8Array[] | undefined;
  readonly count: number;
  /** The target column of each field. */
  readonly columns: readonly number[];
  readonly delimiter: string;
  readonly nullValue: string;
}

/** A string, or what makes one when it is needed. `length` is then an estimate. */
export type RecordText = Pick<string, "length" | "toString">;

export interface Change extends Located {
  readonly kind: "change";
  readonly op: Operation;
  /** The row after the change. For a delete, the row before it. A truncate has no columns. */
  readonly layout: Layout;
  readonly cells: readonly Cell[];
  /** Whatever an update gives of the row before it. */
  readonly oldLayout: Layout | undefined;
  readonly oldCells: readonly Cell[] | undefined;
  /** The source transaction's id. A change with none, outside a begin and commit, is its own transaction. */
  readonly tx: string | undefined;
  /** The source's commit time as the file has it: ISO-like text, or milliseconds since 1970. */
  readonly time: string | undefined;
  /** The original record, kept for rejects. */
  readonly record: RecordText;
  readonly position?: SourcePosition | undefined;
  /** A row of a snapshot that runs beside the changes is in no log, and has the time at which it was read instead. */
  readonly logEntry?: LogEntry | { readonly readAt: string } | undefined;
  /**
   * Half of an update that the producer wrote as two records. A delete directly followed by a change of the same
   * table and `pair.id` becomes that change's old row. A `required` half is never applied by itself.
   */
  readonly pair?: { readonly id: string; readonly required: boolean } | undefined;
  /** Its producer marks where a transaction ends but not where it begins, so this stands for a begin if none is open. */
  readonly awaitsCommit?: true | undefined;
  /** It is the last of these rows, and stands for them all. Only a reader with a `RawReading` sets this. */
  readonly raw?: RawRows | undefined;
  /** Which version of which row it is, where the producer keeps order only within a row. */
  readonly version?: { readonly row: string; readonly time: bigint } | undefined;
  /** Its row has had this version or a newer one, so it is a resend. */
  readonly superseded?: boolean | undefined;
  /** The values of the source's key, where the record gives them without their columns' names. */
  readonly keyCells?: readonly Cell[] | undefined;
  /** Only on a change that is replayed. */
  readonly kept?: Kept | undefined;
}

export interface Boundary extends Located {
  readonly kind: "begin" | "commit" | "rollback";
  readonly tx: string | undefined;
  readonly time: string | undefined;
  /** On a begin or a commit: the position of the whole transaction. */
  readonly position?: SourcePosition | undefined;
  /** On a begin that is only a marker on the transaction's first change: that change. */
  readonly first?: Change;
}

/** A column as a schema change defines it. What the record does not say is undefined. */
export interface ColumnSpec {
  readonly name: string;
  readonly type: ColumnType;
  readonly nullable?: boolean | undefined;
  /** An enum's values, in order. */
  readonly labels?: readonly string[] | undefined;
}

/** In a range, null is no limit. */
export type PartitionBound =
  | { readonly method: "range"; readonly from: readonly (string | null)[]; readonly to: readonly (string | null)[] }
  | { readonly method: "list"; readonly values: readonly (string | null)[] }
  | { readonly method: "hash"; readonly modulus: number; readonly remainder: number }
  | { readonly method: "default" };

export interface Partition {
  readonly parent: TableName;
  /** Those that the bound is on. Empty if it is on an expression. */
  readonly columns: readonly string[];
  readonly bound: PartitionBound;
}

/** One change to the source's schema. It holds names, types and values, and no SQL. */
export type Ddl = { readonly table: TableName } & (
  | {
      readonly action: "create-table";
      readonly columns: readonly ColumnSpec[];
      readonly key: readonly string[];
      /** The table whose definition it copies, in place of `columns` and `key`. */
      readonly like?: TableName;
      readonly partitionBy?: { readonly method: "range" | "list" | "hash"; readonly columns: string[] } | undefined;
      readonly partition?: Partition | undefined;
    }
  | { readonly action: "drop-table"; readonly partition?: Partition | undefined }
  /** A drop after which the producer goes on as if the table were still there. */
  | { readonly action: "empty-table" }
  | { readonly action: "rename-table"; readonly to: TableName }
  /** `fill` is what every old row got. Undefined if that is not known, or not one value. */
  | { readonly action: "add-column"; readonly column: ColumnSpec; readonly fill: string | null | undefined }
  | { readonly action: "drop-column"; readonly name: string }
  | { readonly action: "rename-column"; readonly name: string; readonly to: string }
  /** A new type, nullability or enum value. `rewrites` says that the stored values were computed anew. */
  | {
      readonly action: "change-column";
      readonly column: ColumnSpec;
      readonly was?: ColumnType | undefined;
      readonly rewrites?: boolean;
    }
  /** `replaces` says that the table had a key before. */
  | { readonly action: "change-key"; readonly key: readonly string[]; readonly replaces: boolean }
  | { readonly action: "attach-partition"; readonly partition: Partition }
  | { readonly action: "detach-partition"; readonly partition: Partition }
  /** `addsRows` says that it matters to an empty table too. */
  | { readonly action: "unknown"; readonly what: string; readonly addsRows?: boolean }
);

/** A record that holds no row, such as a schema change or a message. */
export interface Control extends Located {
  readonly kind: "control";
  /** The producer's word for it, such as `add-column`. */
  readonly what: string;
  readonly table: TableName | undefined;
  /** The table's columns and key, where the record gives them. */
  readonly layout?: Layout;
  /** Set if it may change the schema. */
  readonly ddl?:
    | {
        read(): Promise<readonly Ddl[]>;
        /** Has the record's transaction and its place in the source's log, as a row would. */
        readonly standIn: Change;
      }
    | undefined;
  /** Its schema changes in words, once they have been read. */
  readonly does?: string | undefined;
}

export type SourceEvent = Change | Boundary | Control;
