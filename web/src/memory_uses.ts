// The parts of samples.csv that add up to RSS: what the resident memory is used for.
import type { Sample } from "./api";
import { COLOURS } from "./palette";

export interface Use {
  label: string;
  colour: string | null;
  meaning: string;
  bytes: (sample: Sample) => number;
  /** It is shown only where it is not 0. */
  rare?: boolean;
}

/** The least and the most that can be both unreachable and resident. Release 0.1 did not say. */
function lost(sample: Sample): [least: number, most: number] {
  const { unreachable = 0, not_resident: absent = 0, unreachable_not_resident: both } = sample;
  if (both !== undefined) return [unreachable - both, unreachable - both];
  return [Math.max(unreachable - absent, 0), Math.min(unreachable, resident(sample))];
}

const resident = (s: Sample) => (s.allocated ?? 0) - (s.not_resident ?? 0);
const pinned = (s: Sample) => (s.allocator_free ?? 0) - (s.free_returnable ?? 0);

function use(label: string, colour: string | null, meaning: string, bytes: Use["bytes"]): Use {
  return { label, colour, meaning, bytes };
}

export const USES: Use[] = [
  use("Reachable", COLOURS[0], "a root leads to it", (s) => resident(s) - lost(s)[1]),
  {
    ...use("Reachable or not", COLOURS[8], "the run does not say", (s) => lost(s)[1] - lost(s)[0]),
    rare: true,
  },
  use("Unreachable", COLOURS[3], "no root leads to it", (s) => lost(s)[0]),
  use("Free, pinned", COLOURS[2], "between objects", pinned),
  use("Free, returnable", COLOURS[4], "in whole pages", (s) => s.free_returnable ?? 0),
  use("Overhead", COLOURS[5], "the allocator's own", (s) => s.allocator_overhead ?? 0),
  use("Unexplained", COLOURS[1], "allocator unknown", (s) => s.unexplained ?? 0),
  use("Other", null, "stacks, files, shared", (s) => s.other ?? 0),
];
