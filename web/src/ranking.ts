// Bands for the largest of some named amounts, such as rows of the memory or processes.
import { COLOURS, themeColour, type Palette } from "./palette";
import { visibleRange, type Band } from "./plot";
import type { Sample } from "./api";
import type { Span } from "./state";

/** As a share of the thickest. A thinner one could not be seen, and would only fill the legend. */
export const THINNEST_BAND = 0.002;

export interface Amounts {
  samples: Sample[];
  /** For each sample, by name; undefined if it has none. */
  amounts: (Map<string, number> | undefined)[];
  /** Names that get a band however small they are. */
  wanted: string[];
  rest: string;
}

export function rankedBands(
  { samples, amounts, wanted, rest }: Amounts,
  palette: Palette,
  span: Span,
): Band[] {
  const peaks = new Map<string, number>();
  for (const byName of amounts.slice(...visibleRange(samples, span))) {
    for (const [name, value] of byName ?? [])
      peaks.set(name, Math.max(value, peaks.get(name) ?? 0));
  }
  const ranked = [...peaks].sort((a, b) => b[1] - a[1]);
  const least = (ranked[0]?.[1] ?? 0) * THINNEST_BAND;
  const large = ranked.filter(([, peak]) => peak > least).map(([name]) => name);
  const chosen = [...new Set([...wanted.filter((name) => peaks.has(name)), ...large])];
  const drawn = new Set(chosen.slice(0, COLOURS.length));
  const names = ranked.map(([name]) => name).filter((name) => drawn.has(name));
  palette.assign(names);
  const bands = names.map((label) => ({
    label,
    colour: palette.find(label) ?? "",
    values: amounts.map((byName) => (byName ? (byName.get(label) ?? 0) : null)),
  }));
  const others = amounts.map((byName) =>
    byName
      ? [...byName].reduce((sum, [name, value]) => sum + (drawn.has(name) ? 0 : value), 0)
      : null,
  );
  const last = { label: rest, colour: themeColour("rest"), values: others };
  return others.some(Boolean) ? [...bands, last] : bands;
}

/** The line of what the bands add up to. */
export function residentBand(samples: Sample[], field: "rss" | "pss"): Band {
  const values = samples.map((sample) => sample[field] || null);
  return { label: field.toUpperCase(), colour: themeColour("text"), values, reference: true };
}
