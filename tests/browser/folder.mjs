// Writes a run's folder from made-up censuses, for runs that no real target gives on demand.
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratch } from "./support.mjs";

const TOP = 250;
const ROW_HEADER = "key,total,count,max,avg,unreachable_total,unreachable_count\n";
const SAMPLE_HEADER =
  "sample,time,seconds,label,status,reason,method,pause_ms,census_ms,objects,allocated," +
  "unreachable,not_resident,allocator_free,allocator_overhead,unexplained,other,rss\n";
const STARTED = Date.UTC(2025, 0, 1);

function cell(text) {
  const guarded = /^[=+\-@]/.test(text) ? `'${text}` : text;
  return /[",\r\n]/.test(guarded) ? `"${guarded.replaceAll('"', '""')}"` : guarded;
}

const sum = (rows, index) => rows.reduce((total, row) => total + row[index], 0);

function lines(rows, prefix = "") {
  const line = ([key, total, count]) => {
    const size = Math.floor(total / count);
    return `${prefix}${cell(key)},${total},${count},${size},${size},0,0\n`;
  };
  return rows.map(line).join("");
}

/**
 * A sample is { rows: [[key, total, count]], largest first } or { skipped: reason }. Its 2-level
 * census is the same, unless it has `shapes`.
 */
export class Folder {
  count = 0;
  views = { "": [], 2: [] };

  constructor(name, description = {}) {
    this.path = scratch(name);
    this.description = { format_version: 1, target: { name, pid: 1 }, ...description };
    mkdirSync(join(this.path, "kept/1"), { recursive: true });
    this.write("run.json", JSON.stringify(this.description));
    this.write("samples.csv", SAMPLE_HEADER);
    this.write("marks.csv", "seconds,label\n");
    for (const view of ["", "2"]) this.write(`history${view}.csv`, `sample,seconds,${ROW_HEADER}`);
  }

  write(name, text) {
    writeFileSync(join(this.path, name), text);
  }

  append(name, text) {
    appendFileSync(join(this.path, name), text);
  }

  mark(seconds, label) {
    this.append("marks.csv", `${seconds},${cell(label)}\n`);
  }

  add({
    rows,
    shapes = rows,
    skipped,
    rss = 8192,
    partial,
    label = "",
    seconds = this.count * 10,
  }) {
    const time = new Date(STARTED + seconds * 1000).toISOString();
    const start = [++this.count, time, seconds.toFixed(3), cell(label)];
    if (skipped) {
      this.append("samples.csv", `${start},skipped,${cell(skipped)},,,,,,,,,,,,${rss}\n`);
      return;
    }
    this.views = { "": rows, 2: shapes };
    for (const [view, all] of Object.entries(this.views)) {
      const rest = all.slice(TOP);
      const other = rest.length > 0 ? [["(other)", sum(rest, 1), sum(rest, 2)]] : [];
      const history = lines([...all.slice(0, TOP), ...other], `${this.count},${start[2]},`);
      this.append(`history${view}.csv`, history);
      if (this.count === 1) this.write(`kept/1/census${view}.csv`, ROW_HEADER + lines(all));
    }
    const status = partial ? `partial,${cell(partial)}` : "ok,";
    const memory = [sum(rows, 2), sum(rows, 1), 0, 0, 1024, 1024, 0, 2048, sum(rows, 1) + 4096];
    this.append("samples.csv", `${start},${status},fork,1.500,20.000,${memory}\n`);
  }

  /** Writes the latest censuses and, unless the run is to look cut short, its end. */
  finish(ended = { cause: "count", text: "--count was reached" }) {
    for (const [view, rows] of Object.entries(this.views)) {
      this.write(`census${view}.csv`, ROW_HEADER + lines(rows));
    }
    this.write("run.json", JSON.stringify({ ...this.description, ended }));
    return this.path;
  }
}

export const HOSTILE_KEYS = [
  "</script><script>alert(1)</script><!--",
  '<img src=x onerror="alert(2)">',
  'a "quoted", key\nof two lines\\',
  "\x1b[2J\x1b]0;title\x07",
  "=HYPERLINK(1)",
  "__proto__",
  "MARK",
  "12 monkeys",
  "12_monkeys",
  "名前\u202egnp.exe",
  `std::tuple<${"int, ".repeat(20_000)}one>`,
  `std::tuple<${"int, ".repeat(20_000)}two>`,
];

/** A run in which every text is hostile. Key i has 1000 × (12 - i) × the sample's number bytes. */
export function hostileRun(name) {
  const [script, image] = HOSTILE_KEYS;
  const folder = new Folder(name, {
    target: { name: image, host: script, pid: 1, command: [script] },
    notes: [{ kind: "advice", text: image }],
    suspects: [{ key: script, bytes_per_hour: 3600, holder: image }],
  });
  for (const number of [1, 2, 3]) {
    const rows = HOSTILE_KEYS.map((key, index) => [key, 1000 * (12 - index) * number, number]);
    folder.add({ rows, label: number === 2 ? image : "" });
  }
  folder.mark(15, script);
  const steps = [{ text: image }, { text: "list.next", repeated: true }, { text: script }];
  const paths = [{ root: "global", steps, total: 30_000, count: 2 }];
  const evidence = [{ evidence: image, total: 36_000, count: 3 }];
  const keys = [{ key: script, total: 36_000, count: 3, paths, evidence }];
  const tree = { name: "all", retained: 9, children: [{ name: image, key: image, retained: 9 }] };
  folder.write("holders.json", JSON.stringify({ sample: 3, seconds: 20, keys, tree }));
  return folder.finish({ cause: "error", text: script });
}
