// All that the user has chosen. It lives in the address, so that a link shows the same view.
import { printable } from "./format";
import type { Measure } from "./history";

export type Mode = "stacked" | "lines" | "share";
export type Span = readonly [from: number, to: number];

export interface State {
  /** "" for the one that shows the first suspect. */
  tab: string;
  /** The pid that a service's page is narrowed to. */
  process: number | null;
  by: string;
  measure: Measure;
  mode: Mode;
  /** In seconds; null for the whole run. */
  zoom: Span | null;
  /** The selected sample, or null to follow the latest; and the one to compare it with. */
  at: number | null;
  since: number | null;
  key: string | null;
  /** How the memory is split, and its selected row. */
  split: "name" | "use";
  row: string | null;
  search: string;
  /** A column, with "-" before it for descending; "" for what suits the table. */
  sort: string;
  hidden: readonly string[];
  /** The names from the retained tree's root down to the node that fills the width. */
  branch: readonly string[];
  theme: "auto" | "light" | "dark";
}

function oneOf<Choice extends string>(text: string | null, ...choices: [Choice, ...Choice[]]) {
  return choices.find((choice) => choice === text) ?? choices[0];
}

function toNumber(text: string | null): number | null {
  return text && Number.isFinite(Number(text)) ? Number(text) : null;
}

export function parseState(hash: string): State {
  const fields = new URLSearchParams(hash.replace(/^#/, ""));
  const from = toNumber(fields.get("from"));
  const to = toNumber(fields.get("to"));
  return {
    tab: fields.get("tab") ?? "",
    process: toNumber(fields.get("process")),
    by: fields.get("by") ?? "type",
    measure: oneOf(fields.get("measure"), "total", "count"),
    mode: oneOf(fields.get("mode"), "stacked", "lines", "share"),
    zoom: from !== null && to !== null && from < to ? [from, to] : null,
    at: toNumber(fields.get("at")),
    since: toNumber(fields.get("since")),
    key: fields.get("key"),
    split: oneOf(fields.get("split"), "name", "use"),
    row: fields.get("row"),
    search: fields.get("search") ?? "",
    sort: fields.get("sort") ?? "",
    hidden: fields.getAll("hidden"),
    branch: fields.getAll("branch"),
    theme: oneOf(fields.get("theme"), "auto", "light", "dark"),
  };
}

export function formatState(state: State): string {
  const defaults = parseState("");
  const { zoom, hidden, branch, ...simple } = state;
  const fields = new URLSearchParams();
  for (const name of Object.keys(simple) as (keyof typeof simple)[]) {
    if (simple[name] !== defaults[name]) fields.set(name, String(simple[name]));
  }
  if (zoom) {
    fields.set("from", String(zoom[0]));
    fields.set("to", String(zoom[1]));
  }
  for (const key of hidden) fields.append("hidden", key);
  for (const name of branch) fields.append("branch", name);
  return fields.toString();
}

export function toggled(list: readonly string[], item: string): string[] {
  return list.includes(item) ? list.filter((other) => other !== item) : [...list, item];
}

/** Every word must occur, in the key as it is shown, in any case; a word that starts with "-" must not. */
export function matcher(search: string): (key: string) => boolean {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length === 0) return () => true;
  return (key) => {
    const text = printable(key).toLowerCase();
    return words.every((word) =>
      /^-[^>]/.test(word) ? !text.includes(word.slice(1)) : text.includes(word),
    );
  };
}
