// A key's history in a table's cell, from zero to its own peak.
import { drawing } from "./dom";
import type { Scene } from "./scene";

const WIDTH = 72;
const HEIGHT = 18;

/** The highest value at each whole x; null where the key is never listed. */
function peaksOf({ history, moments, state, span }: Scene, key: string) {
  const [from, to] = span;
  const peaks = new Map<number, number | null>();
  for (const { sample, seconds } of moments) {
    if (seconds < from || seconds > to) continue;
    const x = Math.round(((seconds - from) / (to - from)) * WIDTH);
    const value = history.value(sample, key, state.measure);
    const before = peaks.get(x) ?? null;
    peaks.set(x, value === null ? before : Math.max(value, before ?? 0));
  }
  return peaks;
}

export function sparkline(scene: Scene, key: string): SVGElement {
  const peaks = peaksOf(scene, key);
  const top = Math.max(1, ...[...peaks.values()].map(Number));
  const stretches: [x: number, y: string][][] = [[]];
  for (const [x, value] of peaks.size > 1 ? peaks : []) {
    if (value === null) stretches.push([]);
    else stretches.at(-1)?.push([x, (HEIGHT * (1 - value / top)).toFixed(1)]);
  }
  const drawn = stretches.filter((stretch) => stretch.length > 0);
  const line = (stretch: unknown[][]) => `M${stretch.join("L")}h0`;
  const areas = drawn.map((stretch) => `${line(stretch)}V${HEIGHT}H${stretch[0]?.[0] ?? 0}`);
  const paths = [
    { class: "area", d: areas.join("") },
    { class: "edge", d: drawn.map(line).join("") },
  ];
  return drawing(`-1 -1 ${WIDTH + 2} ${HEIGHT + 2}`, "spark", ...paths);
}
