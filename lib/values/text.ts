/**
 * A copy of a text, for whatever outlives its batch. V8 keeps a whole chunk of a file alive for as long as any slice of
 * it is. Slicing a joined text makes V8 copy it, about three times as fast as `structuredClone` does.
 */
export const detached = (text: string): string => `${text} `.slice(0, -1);
