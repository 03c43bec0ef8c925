// The table's columns of numbers.
import { averageOf, changeOf, isUnlisted, type Compared } from "./comparison";
import { amount, count, signed, size } from "./format";
import type { Measure } from "./history";

export interface Context {
  measure: Measure;
  hours: number;
  retains: boolean;
}

export interface Column {
  id: string;
  label: string;
  meaning: string;
  /** It is of both samples, and so may be known only as a bound. */
  compares?: boolean;
  value(compared: Compared, context: Context): number | null;
  text(value: number, context: Context): string;
}

const COLUMNS: Column[] = [
  { id: "total", label: "Total", meaning: "Bytes", value: ({ row }) => row.total, text: size },
  {
    id: "retained",
    label: "Retained",
    meaning: "What would be freed with them",
    value: ({ row }) => row.retained,
    text: size,
  },
  { id: "count", label: "Count", meaning: "Objects", value: ({ row }) => row.count, text: count },
  { id: "max", label: "Max", meaning: "The largest", value: ({ row }) => row.max, text: size },
  { id: "avg", label: "Avg", meaning: "The mean", value: ({ row }) => averageOf(row), text: size },
  {
    id: "unreachable",
    label: "Unreachable",
    meaning: "What no root leads to",
    value: ({ row }, { measure }) =>
      measure === "total" ? row.unreachableTotal : row.unreachableCount,
    text: (value, { measure }) => (value ? amount(measure)(value) : "0"),
  },
  {
    id: "change",
    label: "Change",
    compares: true,
    meaning: "Since the first sample, or the one compared with",
    value: (compared, { measure }) => changeOf(compared, measure),
    text: (value, { measure }) => signed(amount(measure), value),
  },
  {
    id: "rate",
    label: "Per hour",
    compares: true,
    meaning: "That change, over the time between",
    value: (compared, { measure, hours }) => {
      const change = changeOf(compared, measure);
      return change === null || hours === 0 ? null : change / hours;
    },
    text: (value, { measure }) => signed(amount(measure), value),
  },
];

/** The order of a comparison until the user chooses another: what changed most, either way. */
export const BY_MAGNITUDE = "-magnitude";

export function columnsOf({ retains }: Context): Column[] {
  return COLUMNS.filter(({ id }) => retains || id !== "retained");
}

export function valueOf(column: Column, compared: Compared, context: Context): number | null {
  return isUnlisted(compared) && !column.compares ? null : column.value(compared, context);
}

/** `sort` is a column's id or "key", with "-" before it for descending. Unknowns come last. */
export function sorted(rows: Compared[], sort: string, context: Context): Compared[] {
  const sign = sort.startsWith("-") ? -1 : 1;
  const wanted = sort === BY_MAGNITUDE ? "change" : sort.replace("-", "");
  const column = COLUMNS.find(({ id }) => id === wanted);
  if (!column) return [...rows].sort((a, b) => (a.row.key < b.row.key ? -sign : sign));
  const ranks = rows.map((row) => {
    const value = valueOf(column, row, context);
    return value === null
      ? Number.MAX_VALUE
      : sign * (sort === BY_MAGNITUDE ? Math.abs(value) : value);
  });
  const order = rows.map((_, index) => index).sort((a, b) => (ranks[a] ?? 0) - (ranks[b] ?? 0));
  return order.flatMap((index) => rows[index] ?? []);
}
