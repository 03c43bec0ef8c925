// Below the chart: which sample is selected, what it is compared with, and how far it is zoomed.
import { button, fill, icon, labelled, make } from "./dom";
import { clockTime, count, elapsed } from "./format";
import { peakOf, selecting, type Actions, type Panel, type Scene } from "./scene";
import { stepMoment } from "./timeline";

const TOUCH = matchMedia("(hover: none)");

export class MomentBar implements Panel {
  readonly element = make("div", "moments");

  constructor(private readonly actions: Actions) {}

  private step(scene: Scene, steps: number, label: string, path: string): HTMLElement {
    const go = () => this.actions.change(stepMoment(scene, steps));
    const element = labelled(button("square", go, icon(path)), label);
    element.dataset.focus = label;
    element.ariaDisabled = String(scene.picked === scene.moments.at(steps < 0 ? 0 : -1));
    return element;
  }

  private hint({ service: run, state }: Scene): string {
    const moments = run.moments(state.by);
    if (run.samples.length === 1)
      return run.about.run.ended ? "" : "The first sample. The chart grows with the next.";
    const counted = run.about.sample_count;
    const thinned = moments.length < run.samples.filter((s) => s.status !== "skipped").length;
    if (thinned)
      return `Thinned to the peaks: ${count(moments.length)} of ${count(counted)} samples`;
    if (state.zoom) return "";
    return TOUCH.matches
      ? "Drag sideways to zoom · tap a band"
      : "Drag to zoom · click a band · shift-click to compare";
  }

  render(scene: Scene): void {
    const { picked: at, state, moments, service } = scene;
    this.element.hidden = !at;
    if (!at) return;
    const link = (text: string, patch: Parameters<Actions["change"]>[0]) =>
      button("link", () => this.actions.change(patch), text);
    const compare =
      state.since === null
        ? link("Compare from here", { since: at.sample, ...selecting(scene, moments.at(-1)) })
        : link("Stop comparing", { since: null });
    compare.dataset.focus = "compare";
    const [latest, peak] = [moments.at(-1), peakOf(moments)];
    const name = `Sample ${count(at.sample)} of ${count(service.samples.at(-1)?.sample ?? 0)}`;
    fill(
      this.element,
      this.step(scene, -1, "Previous sample", "M10 3 5 8l5 5"),
      this.step(scene, 1, "Next sample", "m6 3 5 5-5 5"),
      make(
        "span",
        "which",
        make("b", "", name),
        ` at ${elapsed(at.seconds)}`,
        at.time && `, ${clockTime(at.time)}`,
      ),
      (at !== latest || state.at !== null) && link("Latest", selecting(scene, latest)),
      peak !== at && peak !== latest && link("Peak", selecting(scene, peak)),
      moments.length > 1 && compare,
      state.zoom && link("Reset zoom", { zoom: null }),
      make("span", "hint", this.hint(scene)),
    );
  }
}
