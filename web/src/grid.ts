// The table's rows. Only those in sight exist as elements, so their number does not matter.
import { columnsOf, valueOf, type Context } from "./columns";
import type { Compared } from "./comparison";
import { button, fill, keyName, make, set, swatch } from "./dom";
import { count } from "./format";
import { OTHER } from "./history";
import { heldKey, isGuessed, isSelected, typeOf } from "./keys";
import { guessTag } from "./paths";
import type { Actions, Scene } from "./scene";
import { sparkline } from "./sparkline";
import { toggled } from "./state";

const ROW_PIXELS = 30;
const ROWS_IN_SIGHT = 16;
const SPARE_ROWS = 4;

export interface Listing {
  scene: Scene;
  rows: Compared[];
  sort: string;
  context: Context;
}

function cell(className: string, ...children: Parameters<typeof fill>[1][]): HTMLElement {
  return set(make("div", className, ...children), { role: "gridcell" });
}

/** Takes over only the cells that differ, which spares the others' layout. A zoom changes few. */
function patch(row: Element, fresh: Element): void {
  const [name, ...cells] = fresh.children;
  // The row's listeners refer to its first cell.
  if (!row.cloneNode().isEqualNode(fresh.cloneNode()) || !name?.isEqualNode(row.firstChild)) {
    row.replaceWith(fresh);
    return;
  }
  for (const [index, cell] of cells.entries()) {
    const old = row.children[index + 1];
    if (old && !old.isEqualNode(cell)) old.replaceWith(cell);
  }
}

export class Grid {
  private readonly header = set(make("div", "row header"), { role: "row" });
  private readonly body = set(make("div", "rows"), { role: "rowgroup" });
  readonly element = set(make("div", "grid", this.header, this.body), {
    role: "grid",
    tabindex: 0,
    "aria-label": "Keys. Arrow keys move, Enter opens a key, and Space hides it in the chart.",
  });
  private listing?: Listing;
  private cursor = 0;
  private drawn: Compared[] = [];

  constructor(private readonly actions: Actions) {
    this.element.style.maxHeight = `${(ROWS_IN_SIGHT + 1.5) * ROW_PIXELS}px`;
    this.element.addEventListener("scroll", () => this.renderRows());
    this.element.addEventListener("keydown", (event) => this.type(event));
    this.body.addEventListener("pointerleave", () => actions.highlight(null));
  }

  private open(key: string | undefined): void {
    if (key !== undefined && key !== OTHER) this.actions.change({ key });
  }

  private toggle(key: string | undefined): void {
    const hidden = this.listing?.scene.state.hidden ?? [];
    if (key !== undefined) this.actions.change({ hidden: toggled(hidden, key) });
  }

  private type(event: KeyboardEvent): void {
    if (event.target !== this.element || !this.listing) return;
    const { rows } = this.listing;
    const page = ROWS_IN_SIGHT - 1;
    const moves = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page };
    const move = { ...moves, Home: -Infinity, End: Infinity }[event.key];
    if (move !== undefined) {
      this.cursor = Math.max(Math.min(this.cursor + move, rows.length - 1), 0);
      const top = this.cursor * ROW_PIXELS;
      const lowest = top - (ROWS_IN_SIGHT - 1) * ROW_PIXELS;
      this.element.scrollTop = Math.max(Math.min(this.element.scrollTop, top), lowest);
      this.renderRows();
    } else if (event.key === "Enter") this.open(rows[this.cursor]?.row.key);
    else if (event.key === " ") this.toggle(rows[this.cursor]?.row.key);
    else return;
    event.preventDefault();
  }

  private heading(sort: string, id: string, label: string, meaning: string): HTMLElement {
    const first = id === "key" ? id : `-${id}`;
    const next = sort !== first ? first : id === "key" ? `-${id}` : id;
    const order = sort === id ? "ascending" : sort === `-${id}` ? "descending" : "none";
    const sorter = set(
      button("", () => this.actions.change({ sort: next }), label),
      { title: meaning },
    );
    return set(make("div", `column-${id}`, sorter), { role: "columnheader", "aria-sort": order });
  }

  private numbers({ context }: Listing, compared: Compared): HTMLElement[] {
    return columnsOf(context).map((column) => {
      const value = valueOf(column, compared, context);
      const bound = value && column.compares && compared.unlistedIn ? (value > 0 ? "≥" : "≤") : "";
      const text = value === null ? "–" : bound + column.text(value, context);
      const tone = !value ? "nil" : value > 0 ? "up" : "down";
      const title = value === null ? "Not known" : count(value);
      return set(cell(`column-${column.id} ${tone}`, text), { title });
    });
  }

  private row(listing: Listing, compared: Compared, index: number): HTMLElement {
    const { scene } = listing;
    const { key } = compared.row;
    const hidden = scene.state.hidden.includes(key);
    const colour = scene.palette.find(key) ?? "var(--rest)";
    const toggle = make("span", "toggle", swatch(colour, hidden ? "hollow" : ""));
    toggle.title = hidden ? "Show in the chart" : "Hide in the chart";
    const guessed = isGuessed(compared.row, heldKey(scene, typeOf(scene, key)));
    const name = cell("column-key", toggle, keyName(key), guessed && guessTag());
    const trend = cell("column-trend", sparkline(scene, key));
    const row = make("div", "row", name, ...this.numbers(listing, compared), trend);
    row.style.top = `${index * ROW_PIXELS}px`;
    row.classList.toggle("cursor", index === this.cursor);
    row.addEventListener("pointerenter", () => this.actions.highlight(key));
    row.addEventListener("click", (event) => {
      this.cursor = index;
      if (toggle.contains(event.target as Node)) this.toggle(key);
      else this.open(key);
    });
    return set(row, {
      id: `row-${index}`,
      role: "row",
      "aria-rowindex": index + 2,
      "aria-selected": String(isSelected(scene, key)),
    });
  }

  private renderRows(): void {
    const { listing } = this;
    if (!listing) return;
    const first = Math.max(Math.floor(this.element.scrollTop / ROW_PIXELS) - SPARE_ROWS, 0);
    const rows = listing.rows.slice(first, first + ROWS_IN_SIGHT + 2 * SPARE_ROWS);
    const fresh = rows.map((row, index) => this.row(listing, row, first + index));
    if (rows.length === this.drawn.length && rows.every((row, i) => row === this.drawn[i])) {
      for (const [index, row] of [...this.body.children].entries()) patch(row, fresh[index] ?? row);
    } else fill(this.body, ...fresh);
    this.drawn = rows;
    set(this.element, { "aria-activedescendant": `row-${this.cursor}` });
  }

  rewind(): void {
    this.element.scrollTop = this.cursor = 0;
  }

  render(listing: Listing): void {
    this.listing = listing;
    const { sort, rows, context } = listing;
    fill(
      this.header,
      this.heading(sort, "key", "Key", "What the objects are counted under"),
      ...columnsOf(context).map(({ id, label, meaning }) => this.heading(sort, id, label, meaning)),
      set(make("div", "column-trend", "Trend"), { role: "columnheader" }),
    );
    set(this.element, { "aria-rowcount": rows.length + 1 });
    this.body.style.height = `${rows.length * ROW_PIXELS}px`;
    this.renderRows();
  }
}
