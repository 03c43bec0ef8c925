// The table's rows: one census beside an earlier one.
import { emptyRow, OTHER, type Census, type Row } from "./history";

export interface Compared {
  row: Row;
  /** Null where the earlier census cannot tell. */
  before: Row | null;
}

export interface Comparison {
  rows: Compared[];
  hours: number;
}

/** With `withGone`, keys that have no objects left get a row too. */
export function compare(now: Census, then: Census, withGone: boolean): Compared[] {
  // OTHER stands for other keys each time, so its change would mean nothing.
  const before = (key: string) => (key === OTHER || then === now ? null : then.find(key));
  const rows = now.rows.map((row) => ({ row, before: before(row.key) }));
  for (const row of withGone && now.complete ? then.rows : []) {
    if (row.key !== OTHER && !now.listed(row.key))
      rows.push({ row: emptyRow(row.key), before: row });
  }
  return rows;
}

export function changeOf({ row, before }: Compared, field: "total" | "count"): number | null {
  return before && row[field] - before[field];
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
  const header =
    "key,total,count,max,avg,unreachable_total,unreachable_count," +
    "total_change,count_change,bytes_per_hour";
  const lines = rows.map((compared) => {
    const { row } = compared;
    const change = changeOf(compared, "total");
    const census = [row.total, row.count, row.max, averageOf(row)];
    const unreachable = [row.unreachableTotal, row.unreachableCount];
    const rate = change === null || hours === 0 ? null : Math.round(change / hours);
    const changes = [change, changeOf(compared, "count"), rate];
    return [csvText(row.key), ...census, ...unreachable, ...changes].join(",");
  });
  return `${header}\n${lines.map((line) => `${line}\n`).join("")}`;
}
