// A sample's rows of memory.csv and, for a service, of processes.csv.
import type { MemoryCells, MemoryDocument, ProcessFigures } from "./api";

export interface MemoryRow {
  /** The part and the key, as one name. */
  id: string;
  part: string;
  key: string;
  resident: number;
  pss: number;
  swapped: number;
  count: number;
}

export interface Process extends ProcessFigures {
  rows: MemoryRow[];
}

export interface Memory {
  /** The largest. The rest of each part is its row OTHER. */
  rows: MemoryRow[];
  processes: Process[];
}

export const rowId = (part: string, key: string) => `${part}: ${key}`;
export const processName = ({ name, pid }: ProcessFigures) => `${name}[${pid}]`;

export function readMemory(document: MemoryDocument | null, into: Map<number, Memory>): void {
  const names = (document?.keys ?? []).map(([part, key]) => ({ id: rowId(part, key), part, key }));
  const toRows = (rows: MemoryCells[]) =>
    rows.map(([index, resident, pss, swapped, count]) => {
      const { id = "", part = "", key = "" } = names[index] ?? {};
      return { id, part, key, resident, pss, swapped, count };
    });
  for (const { sample, rows, processes } of document?.samples ?? []) {
    into.set(sample, {
      rows: toRows(rows),
      processes: processes.map((process) => ({ ...process, rows: toRows(process.rows) })),
    });
  }
}
