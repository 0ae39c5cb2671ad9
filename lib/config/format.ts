import * as z from "zod";
import { delimitedOptions } from "./delimited.ts";
import { jsonOptions } from "./json.ts";
import { FORMAT_NAMES, optionFormats } from "./option.ts";

const ofSomeFormats = { ...delimitedOptions, ...jsonOptions };

function isEncoding(label: string): boolean {
  try {
    return new TextDecoder(label).encoding !== "iso-2022-jp";
  } catch {
    return false;
  }
}

const options = z
  .strictObject({
    type: z.enum(FORMAT_NAMES).default("auto"),
    holdSeconds: z
      .int()
      .min(0)
      .default(0)
      .describe("How long to wait for more of the last source transaction, where the files do not mark its end."),
    encoding: z
      .string()
      .refine(isEncoding, 'Expected an encoding such as "windows-1252", "iso-8859-2" or "shift_jis"')
      .optional()
      .describe("The encoding of files that have no byte order mark. Default: UTF-8."),
    strictEncoding: z
      .boolean()
      .optional()
      .describe("For a stream that version 0.1 started: use `encoding` even for a file that is also valid UTF-8."),
    ...ofSomeFormats,
  })
  .superRefine((given, context) => {
    for (const [option, schema] of Object.entries(ofSomeFormats)) {
      const formats = optionFormats.get(schema)?.formats ?? [];
      const value = given[option as keyof typeof ofSomeFormats];
      if (value === undefined || given.type === "auto" || formats.includes(given.type)) continue;
      const message = `"${option}" is not an option of ${given.type}, only of ${formats.join(", ")}`;
      context.addIssue({ code: "custom", path: [option], message });
    }
    const isNamed = typeof given.opColumn === "string";
    if (isNamed && given.type !== "auto" && given.type !== "change-table") {
      context.addIssue({ code: "custom", path: ["opColumn"], message: 'A name is for the type "change-table"' });
    } else if (!isNamed && (given.type === "change-table" || (given.txColumn ?? given.timeColumn) !== undefined)) {
      context.addIssue({ code: "custom", path: ["opColumn"], message: "Expected the name of the operation column" });
    }
  });

export const formatSchema = z.preprocess((given) => (typeof given === "string" ? { type: given } : given), options);

export type FormatSettings = z.output<typeof formatSchema>;
