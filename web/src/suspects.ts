// The keys that grow steadily, in plain words.
import type { Suspect } from "./api";
import { button, fill, keyName, make, set, swatch } from "./dom";
import { printable, roughly, size } from "./format";
import type { Actions, Panel, Scene } from "./scene";

const SHOWN_AT_FIRST = 3;

/** The path's last step is the key itself, which the sentence has named already. */
function pathTo(key: string, holder: string): string {
  const steps = holder.endsWith(` ${key}`) ? holder.slice(0, -key.length) : holder;
  return printable(steps.replace(/ (→|~>) $/, ""), 600);
}

export class Suspects implements Panel {
  readonly element = set(make("section", "card suspects"), { "aria-label": "Suspects" });
  private expanded = false;

  constructor(private readonly actions: Actions) {}

  private item({ state, moments, palette }: Scene, suspect: Suspect): HTMLElement {
    const { key, growth, since_seconds: since, holder } = suspect;
    const length = (moments.at(-1)?.seconds ?? 0) - (since ?? 0);
    const rate = make("b", "", `${size(suspect.bytes_per_hour)} an hour`);
    const soFar = growth !== undefined && `, ${size(growth)} in ${roughly(length)}`;
    const colour = (state.by === "type" && palette.find(key)) || "var(--rest)";
    const item = button(
      "suspect",
      () => this.actions.change({ by: "type", key }),
      make("span", "who", swatch(colour), keyName(key)),
      make("span", "rate", "grows by ", rate, soFar),
      holder && make("span", "holder", "held by ", make("code", "", pathTo(key, holder))),
    );
    item.addEventListener("pointerenter", () => this.actions.highlight(key));
    item.addEventListener("pointerleave", () => this.actions.highlight(null));
    return set(item, { "data-focus": key });
  }

  render(scene: Scene): void {
    const suspects = scene.run.about.run.suspects ?? [];
    const shown = this.expanded ? suspects : suspects.slice(0, SHOWN_AT_FIRST);
    const flip = () => {
      this.expanded = !this.expanded;
      this.actions.change({});
    };
    const more = button("link", flip, this.expanded ? "Show fewer" : `Show all ${suspects.length}`);
    more.dataset.focus = "more";
    const heading = make("h2", "", "Growing steadily");
    this.element.hidden = suspects.length === 0;
    fill(
      this.element,
      make("header", "", heading, suspects.length > SHOWN_AT_FIRST && more),
      ...shown.map((suspect) => this.item(scene, suspect)),
    );
  }
}
