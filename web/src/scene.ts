// What the parts of the page share. A part is a Panel: it builds its elements once, and on every
// change brings them in line with a Scene.
import type { Sample } from "./api";
import type { History } from "./history";
import type { Connection } from "./link";
import type { Palette } from "./palette";
import type { Run } from "./run";
import type { Span, State } from "./state";

export interface Scene {
  /** The run that is shown: the `service` itself, unless the page is narrowed to a process. */
  run: Run;
  service: Run;
  state: State;
  connection: Connection;
  /** Why the page could not load something. */
  problems: string[];
  /** The path of a served run. */
  folder: string;
  history: History;
  /** The colours of this view's keys, and those of other names. */
  palette: Palette;
  paletteOf(names: "memory" | "processes"): Palette;
  /** The samples that have a census; the selected one; the one that changes are measured from. */
  moments: Sample[];
  at: Sample | undefined;
  since: Sample | undefined;
  /** Of the two that are compared, the one that the user moves. It may be the earlier. */
  picked: Sample | undefined;
  /** The sample that is selected until the user chooses another. */
  home: Sample | undefined;
  /** The seconds of the whole run, and those that the time axis shows. */
  extent: Span;
  span: Span;
}

export interface Actions {
  /** With all changes so far, which on a slow link may be ahead of what is drawn. */
  scene(): Scene;
  change(patch: Partial<State>): void;
  /** Stresses a key's band while the pointer is on its name. */
  highlight(key: string | null): void;
  /** Asks the daemon for a sample: for any, or for one with this key's paths. */
  request(key?: string): Promise<void>;
}

export interface Panel {
  readonly element: HTMLElement;
  render(scene: Scene): void;
  highlight?(key: string | null): void;
}

export function nearest(samples: Sample[], distance: (sample: Sample) => number) {
  let best: Sample | undefined;
  for (const sample of samples) {
    if (!best || Math.abs(distance(sample)) < Math.abs(distance(best))) best = sample;
  }
  return best;
}

export function canRequest(scene: Scene): boolean {
  return scene.connection === "open" && scene.run.about.live && !scene.run.about.run.ended;
}

/** What a run's memory is measured by. Processes share pages, and only PSS counts those once. */
export function measureOf(run: Run): "rss" | "pss" {
  return run.about.run.target?.service && run.samples.some(({ pss }) => pss) ? "pss" : "rss";
}

/** Selecting the latest sample means following it. */
export function selecting(scene: Scene, sample: Sample | undefined): Partial<State> {
  return { at: !sample || sample === scene.home ? null : sample.sample };
}

export function peakOf(moments: Sample[]): Sample | undefined {
  const highest = Math.max(...moments.map(({ allocated }) => allocated ?? 0));
  return moments.find(({ allocated }) => allocated === highest);
}

/** The latest; but a program that tears its heap down as it exits has little to show there. */
function homeOf(moments: Sample[]): Sample | undefined {
  const [last, peak] = [moments.at(-1), peakOf(moments)];
  const tornDown = last?.label === "exit" && (last.allocated ?? 0) < (peak?.allocated ?? 0) / 2;
  return tornDown ? peak : last;
}

/** The first sample of the process that `at` is of, since a restart begins with another heap. */
function firstOf(run: Run, moments: Sample[], at: Sample | undefined): Sample | undefined {
  const restarts = run.about.marks.filter(
    ({ label, seconds }) =>
      /^restarted( as pid \d+)?$/.test(label) && seconds <= (at?.seconds ?? 0),
  );
  return moments.find(({ seconds }) => seconds >= (restarts.at(-1)?.seconds ?? 0));
}

/** An address may name samples that were thinned away, so the nearest stand in. */
export function chooseMoments(run: Run, state: State, service = run) {
  const moments = run.moments(state.by);
  const find = (number: number | null) =>
    number === null ? undefined : nearest(moments, (sample) => sample.sample - number);
  const home = homeOf(moments);
  const picked = find(state.at) ?? home;
  const other = find(state.since) ?? firstOf(run, moments, picked);
  const [since, at] =
    other && picked && other.sample > picked.sample ? [picked, other] : [other, picked];
  const first = service.samples[0]?.seconds ?? 0;
  const last = service.samples.at(-1)?.seconds ?? 0;
  const extent: Span =
    last > first ? [first < last / 100 ? 0 : first, last] : [first - 1, first + 1];
  return {
    moments,
    at,
    home,
    since,
    picked,
    extent,
    span: state.zoom ?? extent,
  };
}
