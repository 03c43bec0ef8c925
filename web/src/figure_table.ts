// A small table of figures, whose first column names the rows.
import { make, set, type Child } from "./dom";

export type Heading = readonly [label: string, meaning: string];

export function figureTable(label: string, headings: readonly Heading[], rows: Child[][]) {
  const head = headings.map(([text, title]) => set(make("th", "", text), { scope: "col", title }));
  const body = rows.map(([name, ...cells]) =>
    make(
      "tr",
      "",
      set(make("th", "", name), { scope: "row" }),
      ...cells.map((cell) => make("td", "", cell)),
    ),
  );
  const table = make(
    "table",
    "",
    make("thead", "", make("tr", "", ...head)),
    make("tbody", "", ...body),
  );
  return set(make("div", "figure-table", table), {
    role: "region",
    tabindex: 0,
    "aria-label": label,
  });
}
