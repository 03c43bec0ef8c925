// A key's history in a table's cell, from zero to its own peak.
import { drawing } from "./dom";
import type { Scene } from "./scene";

const WIDTH = 72;
const HEIGHT = 18;

export function sparkline({ history, moments, state, span }: Scene, key: string): SVGElement {
  const [from, to] = span;
  const points = moments
    .filter(({ seconds }) => seconds >= from && seconds <= to)
    .map(({ sample, seconds }) => ({ seconds, value: history.value(sample, key, state.measure) }));
  const peak = Math.max(1, ...points.map(({ value }) => value ?? 0));
  // A stretch ends where the key is not listed.
  const stretches: [x: string, y: string][][] = [[]];
  for (const { seconds, value } of points.length > 1 ? points : []) {
    const x = (((seconds - from) / (to - from)) * WIDTH).toFixed(1);
    if (value === null) stretches.push([]);
    else stretches.at(-1)?.push([x, (HEIGHT * (1 - value / peak)).toFixed(1)]);
  }
  const drawn = stretches.filter((stretch) => stretch.length > 0);
  const line = (stretch: string[][]) => `M${stretch.join("L")}h0`;
  const areas = drawn.map((stretch) => `${line(stretch)}V${HEIGHT}H${stretch[0]?.[0] ?? 0}`);
  const paths = [
    { class: "area", d: areas.join("") },
    { class: "edge", d: drawn.map(line).join("") },
  ];
  return drawing(`-1 -1 ${WIDTH + 2} ${HEIGHT + 2}`, "spark", ...paths);
}
