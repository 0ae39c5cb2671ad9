/** Kafka Connect's JSON converter can wrap each record as `{"schema": …, "payload": …}`, whoever produced it. */
import { JsonText } from "../../model/change.ts";
import { detached } from "../../values/text.ts";
import { Memo } from "../layouts.ts";
import type { Compile } from "../record/producer.ts";
import type { Members, Schema } from "../record/record.ts";
import { NO_EVENTS } from "../record/rows.ts";
import { unreadable } from "../unreadable.ts";

const schemas = new Memo<Schema>();

export const isWrapped = (record: Members): boolean =>
  record.has("payload") && (record.size === 1 || (record.size === 2 && record.has("schema")));

/** Hands `compile` the payload and its schema. A record with no wrapper passes as it is, and a tombstone is skipped. */
export function unwrapping(compile: Compile): Compile {
  return (record) => {
    const payload = isWrapped(record) ? record.get("payload") : undefined;
    if (!payload) return compile(record);
    const members = payload.members();
    if (members) return compile(members, schemaOf(record));
    if (payload.fixed() === null) return NO_EVENTS;
    throw unreadable(
      '"payload" is not an object',
      "If it is a record in a string, have the sink write it as it is, with ByteArrayConverter and ByteArrayFormat.",
    );
  };
}

function schemaOf(wrapper: Members): Schema | undefined {
  const json = wrapper.get("schema")?.fixed();
  return json instanceof JsonText ? schemas.get(json.text, () => JSON.parse(detached(json.text))) : undefined;
}
