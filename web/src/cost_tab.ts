// What each sample cost. The pause is far shorter than the census, so each has a chart.
import { Chart } from "./chart";
import { fill, make } from "./dom";
import { milliseconds, UNITS } from "./format";
import { COLOURS } from "./palette";
import type { Actions, Panel, Scene } from "./scene";

const COSTS = [
  { field: "pause_ms", label: "Pause", meaning: "the target stands still", colour: COLOURS[3] },
  { field: "census_ms", label: "Census", meaning: "the target runs on", colour: COLOURS[0] },
] as const;

export class CostTab implements Panel {
  readonly element = make("div");
  private readonly charts;

  constructor(actions: Actions) {
    this.charts = COSTS.map((cost) => ({
      ...cost,
      caption: make("p", "caption"),
      chart: new Chart(`${cost.label} time of each sample`, actions, "half"),
    }));
    this.element.append(...this.charts.flatMap(({ caption, chart }) => [caption, chart.element]));
  }

  render(scene: Scene): void {
    const { samples } = scene.run;
    for (const { field, label, meaning, colour, caption, chart } of this.charts) {
      const values = samples.map((sample) => sample[field] ?? null);
      const known = values.filter((value) => value !== null);
      const selected = milliseconds(scene.at?.[field] ?? 0);
      const figures = `${selected} in this sample, at most ${milliseconds(Math.max(...known))}`;
      const numbers = known.length > 0 && make("span", "figures", figures);
      fill(caption, make("b", "", label), make("span", "", meaning), numbers);
      const blank = known.length === 0 ? { emptyText: "No sample has a census so far." } : {};
      const bands = [{ label, colour, values }];
      chart.render({ samples, bands, stacked: false, unit: UNITS.milliseconds, ...blank }, scene);
    }
  }
}
