// A small table of figures, whose first column names the rows. It stays where it was scrolled to.
import { fill, make, set, type Child } from "./dom";

export type Heading = readonly [label: string, meaning: string];

export class FigureTable {
  private readonly table = make("table");
  readonly element: HTMLElement;

  constructor(label: string) {
    const attributes = { role: "region", tabindex: 0, "aria-label": label };
    this.element = set(make("div", "figure-table", this.table), attributes);
  }

  render(headings: readonly Heading[], rows: Child[][]): void {
    const head = headings.map(([text, title]) =>
      set(make("th", "", text), { scope: "col", title }),
    );
    const body = rows.map(([name, ...cells]) =>
      make(
        "tr",
        "",
        set(make("th", "", name), { scope: "row" }),
        ...cells.map((cell) => make("td", "", cell)),
      ),
    );
    this.element.hidden = rows.length === 0;
    fill(this.table, make("thead", "", make("tr", "", ...head)), make("tbody", "", ...body));
  }
}
