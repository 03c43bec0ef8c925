// One view of a run: its censuses, by sample and by key.
import type { Cells, CensusDocument, HistoryDocument, Rows } from "./api";

/** The keys that a census does not list. */
export const OTHER = "(other)";

/** A history lists the largest keys, and then up to this many smaller ones that have grown. */
const GROWERS = 50;

export interface Row {
  key: string;
  total: number;
  count: number;
  max: number;
  unreachableTotal: number;
  unreachableCount: number;
  /** How many of the objects have their type by a guess. */
  guessed: number;
  /** Null unless the run was taken with --retained. */
  retained: number | null;
}

export type Measure = "total" | "count";

function toRow(key: string, cells: Cells<unknown>): Row {
  const [, total, count, max, unreachableTotal, unreachableCount, retained = null] = cells;
  return { key, total, count, max, unreachableTotal, unreachableCount, guessed: 0, retained };
}

function toRows<Key>({ rows, guessed = [] }: Rows<Key>, nameOf: (key: Key) => string): Row[] {
  const named = rows.map((cells) => toRow(nameOf(cells[0]), cells));
  for (const [index, count] of guessed) {
    const row = named[index];
    if (row) row.guessed = count;
  }
  return named;
}

export function emptyRow(key: string): Row {
  return toRow(key, [key, 0, 0, 0, 0, 0]);
}

export class Census {
  /** Whether a key that is not listed has no objects. Otherwise it may be within OTHER. */
  readonly complete: boolean;
  readonly total: number = 0;
  readonly count: number = 0;
  private cutOff?: number;
  private index?: Map<string, Row>;

  /** `whole` is the census that these rows were picked from, if any. */
  constructor(
    readonly rows: Row[],
    private readonly whole?: Census,
  ) {
    this.complete = !rows.some((row) => row.key === OTHER);
    for (const row of rows) {
      this.total += row.total;
      this.count += row.count;
    }
  }

  static from(document: CensusDocument): Census {
    return new Census(toRows(document, (key) => key));
  }

  listed(key: string): Row | undefined {
    this.index ??= new Map(this.rows.map((row) => [row.key, row]));
    return this.index.get(key);
  }

  /** The most that a key can have which is not listed. */
  unlistedAtMost(measure: Measure): number {
    if (this.whole) return this.whole.unlistedAtMost(measure);
    const rest = this.listed(OTHER)?.[measure] ?? 0;
    if (measure === "count" || rest === 0) return rest;
    if (this.cutOff === undefined) {
      const totals = this.rows.flatMap(({ key, total }) => (key === OTHER ? [] : total));
      this.cutOff = totals.sort((a, b) => a - b)[GROWERS] ?? Infinity;
    }
    return Math.min(rest, this.cutOff);
  }

  /** Null if this census cannot tell. */
  find(key: string): Row | null {
    return this.listed(key) ?? (this.complete ? emptyRow(key) : null);
  }
}

export class History {
  /** The rows of history.csv, by sample. */
  readonly censuses = new Map<number, Census>();
  /** All keys, for the few samples whose whole census is at hand. */
  readonly wholes = new Map<number, Census>();
  last = 0;

  add(document: HistoryDocument): void {
    for (const { sample, ...rows } of document.samples) {
      const named = toRows(rows, (index) => document.keys[index] ?? "");
      this.censuses.set(sample, new Census(named));
      this.last = sample;
    }
  }

  best(sample: number): Census | undefined {
    return this.wholes.get(sample) ?? this.censuses.get(sample);
  }

  /** Null where the sample has no census, or the key is among those that it does not list. */
  value(sample: number, key: string, measure: Measure): number | null {
    return this.censuses.get(sample)?.find(key)?.[measure] ?? null;
  }

  /** The keys of these samples with their peaks, the highest first. */
  rank(samples: Iterable<number>, measure: Measure): [key: string, peak: number][] {
    const peaks = new Map<string, number>();
    for (const sample of samples) {
      for (const row of this.censuses.get(sample)?.rows ?? []) {
        if (row[measure] > (peaks.get(row.key) ?? 0)) peaks.set(row.key, row[measure]);
      }
    }
    peaks.delete(OTHER);
    return [...peaks].sort((a, b) => b[1] - a[1]);
  }
}
