// The documents of docs/api.md.

export interface Suspect {
  key: string;
  bytes_per_hour: number;
  objects_per_hour?: number;
  since_seconds?: number;
  growth?: number;
  total?: number;
  holder?: string | null;
  doubtful?: boolean;
  leak?: number;
  pids?: number[];
  ended?: boolean;
}

export interface MemorySuspect extends Suspect {
  part: string;
}

export interface Description {
  release?: string;
  started?: string;
  target?: { pid?: number; name?: string; host?: string; command?: string[]; service?: boolean };
  options?: Record<string, unknown>;
  notes?: { kind: string; text: string }[];
  ended?: { cause?: string; text?: string } | null;
  verdict?: string | null;
  suspects?: Suspect[];
  memory_suspects?: MemorySuspect[];
  memory_limit?: number;
}

export interface Mark {
  seconds: number;
  label: string;
}

export interface RunDocument {
  live: boolean;
  lacks_rows?: boolean;
  run: Description;
  views: string[];
  sample_count: number;
  skipped_count: number;
  mark_count: number;
  marks: Mark[];
  kept: number[];
}

/** A skipped sample has no figure but `rss`, if that. */
export interface Sample {
  sample: number;
  seconds: number;
  rss?: number;
  time?: string;
  label?: string;
  status?: string;
  reason?: string;
  method?: string;
  pause_ms?: number;
  census_ms?: number;
  objects?: number;
  allocated?: number;
  unreachable?: number;
  not_resident?: number;
  allocator_free?: number;
  free_returnable?: number;
  free_pinned?: number;
  allocator_overhead?: number;
  unexplained?: number;
  other?: number;
  pss?: number;
  processes?: number;
  threads?: number;
  mappings?: number;
  unreachable_not_resident?: number;
}

export type Cells<Key> = [Key, number, number, number, number, number, (number | null)?];

export interface Rows<Key> {
  rows: Cells<Key>[];
  guessed?: [row: number, count: number][];
}

export interface HistoryDocument {
  keys: string[];
  samples: (Rows<number> & { sample: number })[];
}

export interface CensusDocument extends Rows<string> {
  sample: number | null;
}

export interface HolderPath {
  text?: string;
  root?: string;
  doubtful?: boolean;
  steps: { text: string; repeated?: boolean; conservative?: boolean; implied?: boolean }[];
  total: number;
  count: number;
}

export interface HeldKey {
  key: string;
  total: number;
  count: number;
  retained?: number;
  evidence?: { evidence: string; total: number; count: number }[];
  paths?: HolderPath[];
}

export interface RetainedNode {
  name: string;
  key?: string;
  retained: number;
  count?: number;
  children?: RetainedNode[];
}

export interface Holders {
  sample: number;
  seconds: number;
  /** Why that sample is partial. */
  partial?: string | null;
  keys?: HeldKey[];
  /** The process that `tree` is of. */
  pid?: number;
  tree?: RetainedNode | null;
}

/** Calls that began close together, in microseconds. */
export type Burst = [begin: number, end: number, busy: number, calls: number];

export interface Site {
  category: string;
  name: string;
  unit: string;
  kind: "span" | "task";
  estimated: boolean;
  count: number;
  amount: number;
  self_ms: number;
  total_ms: number;
  wall_ms: number;
  min_ms: number;
  max_ms: number;
  bursts: Burst[];
}

export interface SpansDocument {
  dropped: number;
  untimed: number;
  errors: number;
  site_count: number;
  sites: Site[];
}

export type PhaseRow = [
  sample: number,
  worker: number,
  phase: string,
  activations: number,
  activeMs: number,
  objects: number,
  bytes: number,
];

export type MemoryCells = [
  key: number,
  resident: number,
  pss: number,
  swapped: number,
  count: number,
];

export interface ProcessFigures {
  pid: number;
  name: string;
  status: string;
  reason?: string;
  objects: number;
  allocated: number;
  rss: number;
  pss: number;
}

export interface MemoryDocument {
  keys: [part: string, key: string][];
  samples: {
    sample: number;
    rows: MemoryCells[];
    processes: (ProcessFigures & { rows: MemoryCells[] })[];
  }[];
}

export interface Update {
  origin: string;
  version: number;
  last: boolean;
  /** These are missing if there is no news. */
  folder?: string;
  documents?: Record<string, unknown>;
  errors?: string[];
}
