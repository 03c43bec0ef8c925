// The layer over anything that is drawn against time: it shows the selected moments, and turns
// the pointer and the keyboard into zooms and selections.
import type { Sample } from "./api";
import { fill, make, set } from "./dom";
import { elapsed, printable } from "./format";
import { MARGIN } from "./plot";
import { nearest, selecting, type Actions, type Scene } from "./scene";
import type { Span, State } from "./state";

const DRAG_PIXELS = 6;
const SHORTEST_SPAN = 0.01;
const LABEL_PIXELS = 6.5;
const LABEL_LENGTH = 32;

/** A place on the timeline: `height` runs from 0 at the bottom to 1 at the top. */
export interface Spot {
  seconds: number;
  height: number;
}

export interface TimelineHooks {
  hover(spot: Spot | null): void;
  /** What a click selects besides the moment. */
  pick?(spot: Spot): Partial<State>;
}

function zoomTo(scene: Scene, from: number, to: number): Partial<State> {
  const [first, last] = scene.extent;
  const length = Math.max(to - from, SHORTEST_SPAN);
  if (length >= last - first) return { zoom: null };
  const start = Math.min(Math.max(from, first), last - length);
  return { zoom: [Number(start.toFixed(3)), Number((start + length).toFixed(3))] };
}

function zoomBy(scene: Scene, factor: number): Partial<State> {
  const [from, to] = scene.span;
  const centre = Math.min(Math.max(scene.at?.seconds ?? to, from), to);
  const half = ((to - from) * factor) / 2;
  return zoomTo(scene, centre - half, centre + half);
}

/** Selects another moment, and moves a zoomed axis along to keep it in sight. */
export function stepMoment(scene: Scene, steps: number): Partial<State> {
  const { moments, picked, span } = scene;
  const index = (picked ? moments.indexOf(picked) : 0) + steps;
  const next = moments[Math.min(Math.max(index, 0), moments.length - 1)];
  if (!next) return {};
  const shift = Math.min(next.seconds - span[0], 0) + Math.max(next.seconds - span[1], 0);
  return {
    ...selecting(scene, next),
    ...(shift && zoomTo(scene, span[0] + shift, span[1] + shift)),
  };
}

const KEYS: Record<string, (scene: Scene) => Partial<State>> = {
  ArrowLeft: (scene) => stepMoment(scene, -1),
  ArrowRight: (scene) => stepMoment(scene, 1),
  Home: (scene) => stepMoment(scene, -Infinity),
  End: (scene) => stepMoment(scene, Infinity),
  "+": (scene) => zoomBy(scene, 0.5),
  "=": (scene) => zoomBy(scene, 0.5),
  "-": (scene) => zoomBy(scene, 2),
  "0": () => ({ zoom: null }),
};

function shortLabel(label: string): string {
  const characters = Array.from(printable(label.slice(0, 4 * LABEL_LENGTH)));
  return characters.length > LABEL_LENGTH
    ? `${characters.slice(0, LABEL_LENGTH - 1).join("")}…`
    : characters.join("");
}

export class Timeline {
  readonly element = make("div", "timeline");
  private readonly decor = make("div", "decor");
  private readonly band = make("div", "drag");
  private scene?: Scene;
  private dragStart: { x: number; seconds: number } | null = null;
  private beforeClick: Partial<State> = {};

  constructor(
    label: string,
    private readonly actions: Actions,
    private readonly hooks: TimelineHooks,
  ) {
    const { element } = this;
    const help = "Arrow keys choose a sample; plus, minus and 0 zoom.";
    set(element, { tabindex: 0, role: "application", "aria-label": `${label}. ${help}` });
    element.style.inset = `${MARGIN.top}px ${MARGIN.right}px ${MARGIN.bottom}px ${MARGIN.left}px`;
    this.band.hidden = true;
    element.append(this.decor, this.band);
    element.addEventListener("pointerdown", (event) => this.press(event));
    element.addEventListener("pointermove", (event) => this.move(event));
    element.addEventListener("pointerup", (event) => this.release(event));
    element.addEventListener("pointercancel", () => this.endDrag());
    element.addEventListener("pointerleave", () => hooks.hover(null));
    element.addEventListener("click", (event) => this.click(event));
    element.addEventListener("keydown", (event) => this.type(event));
  }

  /** From 0 at the left edge to 1 at the right. */
  place(seconds: number): number {
    const [from, to] = this.scene?.span ?? [0, 1];
    return (seconds - from) / (to - from);
  }

  private spot(event: MouseEvent): Spot {
    const box = this.element.getBoundingClientRect();
    const [from, to] = this.scene?.span ?? [0, 1];
    const share = Math.min(Math.max((event.clientX - box.left) / box.width, 0), 1);
    return {
      seconds: from + share * (to - from),
      height: (box.bottom - event.clientY) / box.height,
    };
  }

  private press(event: PointerEvent): void {
    if (event.button !== 0) return;
    this.endDrag();
    this.dragStart = { x: event.clientX, seconds: this.spot(event).seconds };
    this.element.setPointerCapture(event.pointerId);
  }

  private dragged(event: MouseEvent): Span | null {
    if (!this.dragStart || Math.abs(event.clientX - this.dragStart.x) < DRAG_PIXELS) return null;
    const ends = [this.dragStart.seconds, this.spot(event).seconds];
    return [Math.min(...ends), Math.max(...ends)];
  }

  private move(event: PointerEvent): void {
    const span = event.buttons ? this.dragged(event) : null;
    this.band.hidden = !span;
    if (span) this.stretch(this.band, span);
    this.hooks.hover(span ? null : this.spot(event));
  }

  private release(event: PointerEvent): void {
    const span = this.dragged(event);
    this.band.hidden = true;
    if (span && this.scene) this.actions.change(zoomTo(this.scene, ...span));
  }

  private endDrag(): void {
    this.dragStart = null;
    this.band.hidden = true;
  }

  private click(event: MouseEvent): void {
    const scene = this.actions.scene();
    const wasDrag = this.dragged(event) !== null;
    this.endDrag();
    if (wasDrag) return;
    const spot = this.spot(event);
    const moment = nearest(scene.moments, (sample) => sample.seconds - spot.seconds);
    if (event.shiftKey && moment && scene.picked) {
      const ends = [moment.sample, scene.picked.sample];
      this.actions.change({ since: Math.min(...ends), at: Math.max(...ends) });
    } else if (event.detail === 2) {
      this.actions.change({ ...this.beforeClick, zoom: null });
    } else {
      this.beforeClick = { at: scene.state.at, key: scene.state.key, row: scene.state.row };
      this.actions.change({ ...selecting(scene, moment), ...this.hooks.pick?.(spot) });
    }
  }

  private type(event: KeyboardEvent): void {
    const action = KEYS[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    this.actions.change(action(this.actions.scene()));
  }

  private stretch(element: HTMLElement, [from, to]: Span): HTMLElement {
    element.style.left = `${Math.max(this.place(from), 0) * 100}%`;
    element.style.right = `${Math.max(1 - this.place(to), 0) * 100}%`;
    return element;
  }

  private rule(className: string, seconds: number): HTMLElement | null {
    const place = this.place(seconds);
    if (place < -1e-6 || place > 1 + 1e-6) return null;
    const rule = make("div", `rule ${className}`);
    rule.style.left = `${place * 100}%`;
    return rule;
  }

  /** Marks and labelled samples. Where they crowd, labels give way first, and then lines. */
  private marks(scene: Scene): (HTMLElement | null)[] {
    const width = this.element.clientWidth;
    let lastRule = -Infinity;
    let lastLabelEnd = -Infinity;
    return marksOf(scene).map(({ seconds, label }) => {
      const x = this.place(seconds) * width;
      const rule = x - lastRule < 12 ? null : this.rule("mark", seconds);
      if (!rule) return null;
      lastRule = x;
      const text = shortLabel(label);
      const length = text.length * LABEL_PIXELS + 10;
      const start = x + length > width ? x - length : x;
      if (start >= lastLabelEnd) {
        lastLabelEnd = start + length;
        rule.append(make("span", start < x ? "before" : "", text));
      }
      return set(rule, { title: `${printable(label, 200)}, at ${elapsed(seconds)}` });
    });
  }

  private troubles(samples: Sample[]): (HTMLElement | null)[] {
    return samples
      .filter(({ status }) => status === "skipped" || status === "partial")
      .map(({ status, seconds }) => this.rule(status ?? "", seconds));
  }

  render(scene: Scene, withMarks: boolean): void {
    this.scene = scene;
    const { at, since, state } = scene;
    const comparing = state.since !== null && at && since;
    fill(
      this.decor,
      ...(withMarks ? [...this.marks(scene), ...this.troubles(scene.run.samples)] : []),
      comparing && this.stretch(make("div", "between"), [since.seconds, at.seconds]),
      comparing && this.rule("since", since.seconds),
      at && (comparing || at !== scene.moments.at(-1)) && this.rule("at", at.seconds),
    );
  }
}

export function marksOf({ run }: Scene) {
  const labelled = run.samples.flatMap(({ seconds, label }) => (label ? { seconds, label } : []));
  return [...run.about.marks, ...labelled].sort((a, b) => a.seconds - b.seconds);
}
