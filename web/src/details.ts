// One key: its history, what holds it, what it points to, and how it got its name.
import type { HeldKey } from "./api";
import { Chart } from "./chart";
import { averageOf } from "./comparison";
import {
  button,
  fill,
  fullName,
  icon,
  keyName,
  labelled,
  make,
  set,
  swatch,
  watcher,
  type Child,
} from "./dom";
import { count, percent, printable, roughly, size, UNITS } from "./format";
import { OTHER, type Census } from "./history";
import { headOf, heldKey, isBorrowed, isGuessed, splitTargets, typeOf } from "./keys";
import { themeColour } from "./palette";
import { guessTag, pathItem, pathsFrom, staleness } from "./paths";
import type { Figure } from "./plot";
import { canRequest, type Actions, type Panel, type Scene } from "./scene";

/** Smaller paths are shown on request. */
const MIN_PATH_SHARE = 0.02;
const MAX_PATHS = 3;
const MAX_SHAPES = 6;

/** Without a choice, the key that the user most likely came for. */
function keyOf({ state, run, history, at }: Scene): string | undefined {
  // Beside a chart of other things, it would be taken for one of those.
  if (state.tab === "memory" || state.tab === "processes") return state.key ?? undefined;
  const suspect = state.by === "type" ? run.about.run.suspects?.[0]?.key : undefined;
  const rows = at && history.best(at.sample)?.rows;
  return state.key ?? suspect ?? rows?.find(({ key }) => key !== OTHER)?.key;
}

function historyOf({ history, moments, state }: Scene, key: string, colour: string): Figure {
  const values = moments.map(({ sample }) => history.value(sample, key, state.measure));
  const blank = values.some(Boolean) ? {} : { emptyText: "Too small for the run's history." };
  const bands = [{ label: key, key, colour, values }];
  // An area would run through zero where the key is merely not listed; a line has a gap there.
  const stacked = !values.includes(null);
  return { samples: moments, bands, stacked, unit: UNITS[state.measure], ...blank };
}

function section(title: string, aside: string, ...children: Child[]): HTMLElement {
  return make("section", "", make("h3", "", title, make("span", "", aside)), ...children);
}

function meter(share: number): HTMLElement {
  const bar = make("span");
  bar.style.width = `${Math.min(share, 1) * 100}%`;
  return make("span", "meter", bar);
}

function share(name: Child, total: number, whole: number): Child[] {
  return [name, make("span", "amount", size(total)), meter(total / (whole || 1))];
}

/** A name with commas is quoted, unless it has brackets that they can be seen to be within. */
function listOf(names: string[]): string {
  return names.map((name) => (/^[^<([]*,/.test(name) ? `“${name}”` : name)).join(", ");
}

export class Details implements Panel {
  private readonly heading = make("header");
  private readonly facts = make("dl", "facts");
  private readonly sections = make("div", "sections");
  private readonly chart: Chart;
  readonly element: HTMLElement;
  private readonly chosen = watcher();
  private readonly historyChanged = watcher();
  private figure?: Figure;
  private expanded: string | null = null;
  private asked: { key: string; sample: number | undefined } | null = null;

  constructor(private readonly actions: Actions) {
    this.chart = new Chart("This key over time", actions, "small");
    const parts = [this.heading, this.facts, this.chart.element, this.sections];
    this.element = set(make("aside", "card details", ...parts), { "aria-label": "Key" });
  }

  /** `now` is the size in the selected sample of what the paths were found for. */
  private paths(scene: Scene, type: string, held: HeldKey | undefined, now?: number): HTMLElement {
    const { holders } = scene.run;
    const waiting = this.asked?.key === type && this.asked.sample === holders?.sample;
    const ask = () => {
      this.asked = { key: type, sample: holders?.sample };
      void this.actions.request(type);
    };
    const label = waiting ? "Looking…" : held ? "Refresh" : "Find what holds it";
    const action = canRequest(scene) && button(held ? "link" : "action", ask, label);
    if (action) action.dataset.focus = "paths";
    if (!held || !holders) {
      const text = holders
        ? "The run keeps paths for its suspects and its largest keys."
        : "The run has recorded no paths.";
      return section("What holds it", "", make("p", "quiet", text), action);
    }
    const all = held.paths ?? [];
    const large = all.filter(
      ({ total }, index) => index === 0 || total >= held.total * MIN_PATH_SHARE,
    );
    const paths = this.expanded === type ? all : large.slice(0, MAX_PATHS);
    const expand = () => {
      this.expanded = type;
      this.actions.change({});
    };
    const more = paths.length < all.length && button("link", expand, "Show more");
    const rest = held.total - paths.reduce((sum, path) => sum + path.total, 0);
    const stale = staleness(holders, "the key", held.total, now);
    const lags = scene.service.about.run.target?.service && !stale && now !== held.total;
    const frees = stale ? "Freeing them all then would have freed" : "Freeing them all would free";
    return section(
      "What holds it",
      `at ${roughly(holders.seconds)}`,
      holders.partial &&
        make("p", "quiet", `That sample is partial: ${printable(holders.partial, 300)}`),
      stale,
      scene.run !== scene.service &&
        make("p", "quiet", "These paths are of all processes together."),
      lags && make("p", "quiet", "Each process's paths are as last found, which may be earlier."),
      ...paths.map((path) => pathItem(path, held.total)),
      rest > 0 && make("p", "quiet", `${size(rest)} is on other paths. `, more),
      held.retained !== undefined && make("p", "quiet", `${frees} ${size(held.retained)}.`),
      action,
    );
  }

  /** The paths of the largest keys, as far as they begin at this root. */
  private below({ run, history, at }: Scene, root: string): HTMLElement {
    const { holders } = run;
    const roots = at && history.best(at.sample);
    const held = roots && pathsFrom(holders, roots, root);
    if (!held || !holders) {
      const text =
        "The run keeps paths for its suspects and its largest keys, and none begins here.";
      return section("What it holds", "", make("p", "quiet", text));
    }
    const then = history.best(holders.sample)?.listed(root)?.total ?? held.total;
    const paths = (held.paths ?? []).slice(0, MAX_SHAPES);
    return section(
      "What it holds",
      `at ${roughly(holders.seconds)}`,
      staleness(holders, "the key", then, roots.find(root)?.total),
      ...paths.map((path) => pathItem(path, then)),
    );
  }

  private shapes({ run, at }: Scene, type: string, types: Census | undefined): Child {
    const census = at && run.history("type2").best(at.sample);
    const whole = types?.listed(type)?.total ?? 0;
    const rows = (census?.rows ?? [])
      .filter(({ key }) => key.startsWith(`${type}[`) && headOf(key, types) === type)
      .sort((a, b) => b.total - a.total)
      .slice(0, MAX_SHAPES);
    if (rows.length === 0) return null;
    const items = rows.map(({ key, total }) => {
      const open = () => this.actions.change({ by: "type2", key, hidden: [] });
      const targets = listOf(splitTargets(key.slice(type.length + 1, -1), types));
      const name = targets ? keyName(targets) : make("span", "", "nothing");
      return button("share", open, ...share(name, total, whole));
    });
    const rest = whole - rows.reduce((sum, { total }) => sum + total, 0);
    const others =
      rest > 0 && make("div", "share", ...share(make("span", "", "other"), rest, whole));
    return section("What it points to", "by 2-level type", ...items, others);
  }

  private evidence(held: HeldKey | undefined): Child {
    if (!held?.evidence?.length) return null;
    const items = held.evidence.map(({ evidence, total }) =>
      make(
        "div",
        "share",
        ...share(
          evidence === "guess"
            ? make("span", "", guessTag())
            : make("span", "", printable(evidence, 200)),
          total,
          held.total,
        ),
      ),
    );
    return section("How it got its name", "", ...items);
  }

  private renderFacts({ history, at }: Scene, key: string): void {
    const census = at && history.best(at.sample);
    const row = census?.find(key);
    const facts = [
      ["Total", row && size(row.total)],
      ["Objects", row && count(row.count)],
      ["Average", row && size(averageOf(row))],
      ...(row?.retained ? [["Retained", size(row.retained)]] : []),
      ["Of heap", row && census && percent(row.total / (census.total || 1))],
    ];
    const item = ([name, value]: (typeof facts)[number]) =>
      make("div", "", make("dt", "", name), make("dd", "", value ?? "–"));
    fill(this.facts, ...facts.map(item));
  }

  private renderHistory(scene: Scene, key: string, colour: string): void {
    const { history, run, state } = scene;
    if (this.historyChanged(run.revision, history, history.last, key, colour, state.measure)) {
      this.figure = historyOf(scene, key, colour);
    }
    if (this.figure) this.chart.render(this.figure, scene);
  }

  /** Takes or gives up its place, before any chart measures its own. */
  prepare(scene: Scene): void {
    this.element.hidden = keyOf(scene) === undefined;
    this.element.classList.toggle("chosen", scene.state.key !== null);
  }

  reveal(): void {
    this.element.scrollTop = 0;
    this.heading.scrollIntoView({ block: "nearest" });
  }

  render(shown: Scene): void {
    const key = keyOf(shown);
    if (key === undefined) return;
    // A type that stays selected in another view is still told of as a type.
    const asType = { history: shown.run.history("type"), state: { ...shown.state, by: "type" } };
    const scene = isBorrowed(shown, key) ? { ...shown, ...asType } : shown;
    const { state, run, service, at } = scene;
    const type = typeOf(scene, key);
    const held = heldKey(scene, type);

    const colour = scene.palette.find(key) ?? themeColour("rest");
    const close = button(
      "square",
      () => this.actions.change({ key: null }),
      icon("m4 4 8 8m0-8-8 8"),
    );
    const guessed = isGuessed(at && scene.history.best(at.sample)?.listed(key), held);
    const name = make("h2", "", fullName(key), guessed && guessTag());
    if (this.chosen(key, state.key, colour, guessed)) {
      fill(this.heading, swatch(colour), name, state.key !== null && labelled(close, "Close"));
    }
    this.renderFacts(scene, key);
    this.renderHistory(scene, key, colour);

    const types = at && run.history("type").best(at.sample);
    if (type === undefined)
      return fill(this.sections, state.by === "root" && this.below(scene, key));
    const now = at && service.history("type").best(at.sample)?.find(type)?.total;
    const toType = () => this.actions.change({ by: "type", key: type, hidden: [] });
    fill(
      this.sections,
      type !== key &&
        make("p", "quiet", "What follows is of all ", button("link", toType, keyName(type))),
      this.paths(scene, type, held, now),
      this.shapes(scene, type, types),
      this.evidence(held),
    );
  }
}
