import { setFlagsFromString } from "node:v8";

/**
 * Fits the garbage collector and the compiler to a steady flow of rows. For programs that own their process.
 * Call it once the program has loaded: with any flag set, Node compiles its own modules rather than use their cached code.
 */
export function tuneHeap(): void {
  // Rows outlive a minor collection while they wait for the database, from which V8 concludes that they belong in its
  // old generation. Dead rows there keep their young values alive.
  setFlagsFromString("--no-allocation-site-pretenuring");
  // A young generation that grows to its size step by step copies the rows in flight at each.
  setFlagsFromString("--semi-space-growth-factor=64");
  // By default the heap may grow to four times what is live. With much less room, every collection is a full one.
  setFlagsFromString("--heap-growing-percent=150");
  // Node 20 has only its costly optimizer, which by default also compiles the code that runs once for a batch.
  if (process.versions.node.startsWith("20.")) {
    setFlagsFromString("--interrupt-budget=130000");
    setFlagsFromString("--max-inlined-bytecode-size-cumulative=500");
    // It would collect when the young generation is four fifths full, and each time copy all the rows in flight.
    setFlagsFromString("--no-minor-gc-task");
  }
}
