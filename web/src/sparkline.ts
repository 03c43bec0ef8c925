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
  let path = "";
  let drawn = false;
  for (const { seconds, value } of points) {
    const x = (((seconds - from) / (to - from)) * WIDTH).toFixed(1);
    const y = (HEIGHT * (1 - (value ?? 0) / peak)).toFixed(1);
    if (value !== null) path += drawn ? `L${x} ${y}` : `M${x} ${y}h0`;
    drawn = value !== null;
  }
  return drawing(`-1 -1 ${WIDTH + 2} ${HEIGHT + 2}`, "spark", { d: path });
}
