// Where the resident memory is: the parts that add up to RSS.
import type { Sample } from "./api";
import { Chart } from "./chart";
import { fill, make, swatch } from "./dom";
import { size, UNITS } from "./format";
import { rssBand } from "./heap_tab";
import { COLOURS, themeColour } from "./palette";
import type { Actions, Panel, Scene } from "./scene";

const resident = (s: Sample) => (s.allocated ?? 0) - (s.not_resident ?? 0);
// A sample does not say which objects its absent pages are of; they count against the reachable.
const unreachable = (s: Sample) => Math.min(s.unreachable ?? 0, resident(s));
const pinned = (s: Sample) => (s.allocator_free ?? 0) - (s.free_returnable ?? 0);

const PARTS: [label: string, colour: string | null, meaning: string, (s: Sample) => number][] = [
  ["Reachable", COLOURS[0], "a root leads to it", (s) => resident(s) - unreachable(s)],
  ["Unreachable", COLOURS[3], "no root leads to it", unreachable],
  ["Free, pinned", COLOURS[2], "between objects", pinned],
  ["Free, returnable", COLOURS[4], "in whole pages", (s) => s.free_returnable ?? 0],
  ["Overhead", COLOURS[5], "the allocator's own", (s) => s.allocator_overhead ?? 0],
  ["Unexplained", COLOURS[1], "allocator unknown", (s) => s.unexplained ?? 0],
  ["Other", null, "stacks, data, files", (s) => s.other ?? 0],
];

export class MemoryTab implements Panel {
  readonly element: HTMLElement;
  private readonly chart: Chart;
  private readonly parts = make("dl", "parts");
  private readonly footnote = make("p", "footnote");

  constructor(actions: Actions) {
    this.chart = new Chart("Resident memory over time", actions);
    this.element = make("div", "", this.chart.element, this.parts, this.footnote);
  }

  render(scene: Scene): void {
    const { samples } = scene.run;
    const { at } = scene;
    const bands = PARTS.map(([label, colour, , part]) => ({
      label,
      colour: colour ?? themeColour("rest"),
      values: samples.map((sample) => (sample.status === "skipped" ? null : part(sample))),
    }));
    const blank = samples.length === 0 ? { emptyText: "Waiting for the first sample." } : {};
    const figure = { samples, bands: [...bands, rssBand(samples)], stacked: true, ...blank };
    this.chart.render({ ...figure, unit: UNITS.total }, scene);
    const entries = PARTS.map(([label, colour, meaning, part]) => {
      const name = make("dt", "", swatch(colour ?? "var(--rest)"), label);
      const value = make("b", "", at ? size(part(at)) : "–");
      return make("div", "", name, make("dd", "", value, meaning));
    });
    fill(this.parts, ...entries);
    this.footnote.hidden = !at?.not_resident;
    this.footnote.textContent =
      `A further ${size(at?.not_resident ?? 0)} is allocated but untouched or swapped out. ` +
      "It is no part of RSS, and is taken off the reachable part.";
  }
}
