// The table's rows: one census beside an earlier one.
import { emptyRow, OTHER, type Census, type Measure, type Row } from "./history";

export interface Compared {
  row: Row;
  /** Null where the earlier census cannot tell. */
  before: Row | null;
  /** The census that has the key among its OTHER, if at all. If that is the later, `row` is empty. */
  unlistedIn?: Census;
}

export interface Comparison {
  rows: Compared[];
  hours: number;
}

/** With `withGone`, keys that only the earlier census lists get a row too. */
export function compare(now: Census, then: Census, withGone: boolean): Compared[] {
  const rows = now.rows.map((row): Compared => {
    // OTHER stands for other keys each time, so its change would mean nothing.
    if (row.key === OTHER || then === now) return { row, before: null };
    const before = then.find(row.key);
    return before ? { row, before } : { row, before, unlistedIn: then };
  });
  for (const before of withGone ? then.rows : []) {
    if (before.key === OTHER || now.listed(before.key)) continue;
    const gone = { row: emptyRow(before.key), before };
    if (now.complete) rows.push(gone);
    else if (before.total > now.unlistedAtMost("total")) rows.push({ ...gone, unlistedIn: now });
  }
  return rows;
}

/** Whether the later census does not tell what the key has. */
export function isUnlisted({ before, unlistedIn }: Compared): boolean {
  return before !== null && unlistedIn !== undefined;
}

/** Where one census does not list the key, this is the least that it can have changed by. */
export function changeOf({ row, before, unlistedIn }: Compared, field: Measure): number | null {
  if (!unlistedIn) return before && row[field] - before[field];
  const least = (before ?? row)[field] - unlistedIn.unlistedAtMost(field);
  return least <= 0 ? null : before ? -least : least;
}

export function averageOf(row: Row): number {
  return row.count ? Math.floor(row.total / row.count) : 0;
}

function csvText(text: string): string {
  // As in the run's own files, a spreadsheet must not take a key for a formula.
  const guarded = /^[' ]*[=+\-@\t\r]/.test(text) ? `'${text}` : text;
  return /[",;\t\r\n]|^ | $/.test(guarded) ? `"${guarded.replaceAll('"', '""')}"` : guarded;
}

export function toCsv({ rows, hours }: Comparison): string {
  const retains = rows.some(({ row }) => row.retained !== null);
  const header =
    `key,total,count,max,avg,unreachable_total,unreachable_count,${retains ? "retained," : ""}` +
    "total_change,count_change,bytes_per_hour,least_change";
  const lines = rows.map((compared) => {
    const { row } = compared;
    const census = [row.total, row.count, row.max, averageOf(row), row.unreachableTotal];
    const figures = [...census, row.unreachableCount, ...(retains ? [row.retained] : [])];
    const change = changeOf(compared, "total");
    const rate = change === null || hours === 0 ? null : Math.round(change / hours);
    const changes = compared.unlistedIn
      ? [null, null, null, change]
      : [change, changeOf(compared, "count"), rate, null];
    const known = isUnlisted(compared) ? figures.map(() => null) : figures;
    return [csvText(row.key), ...known, ...changes].join(",");
  });
  return `${header}\n${lines.map((line) => `${line}\n`).join("")}`;
}
