// A key gets a colour when it is first drawn, and keeps it.

/** They differ in lightness as well as hue, so they stay apart under every colour blindness. */
export const COLOURS = [
  "#4585d7",
  "#f0a032",
  "#45b39c",
  "#d04d5e",
  "#a0d6fa",
  "#6c44a4",
  "#ecd970",
  "#237245",
  "#c586c9",
  "#94500f",
] as const;

/** For keys that come into view later, by a search or a zoom. */
const SPARE_COLOURS = ["#86a8e7", "#d8742c", "#a5dbb4", "#8f2d56", "#2a9db8", "#9a7fd1", "#a89a2c"];

export const ALL_COLOURS = [...COLOURS, ...SPARE_COLOURS];

export class Palette {
  private readonly colours = new Map<string, string>();
  private readonly uses = new Map<string, number>();

  get empty(): boolean {
    return this.colours.size === 0;
  }

  /** Colours those of the keys that have none: unlike the others, and else the least used. */
  assign(keys: string[]): void {
    const taken = new Set(keys.map((key) => this.colours.get(key)));
    const cost = (colour: string) => (taken.has(colour) ? 1e9 : 0) + (this.uses.get(colour) ?? 0);
    for (const key of keys.filter((candidate) => !this.colours.has(candidate))) {
      const colour = ALL_COLOURS.reduce((best, next) => (cost(next) < cost(best) ? next : best));
      this.colours.set(key, colour);
      this.uses.set(colour, (this.uses.get(colour) ?? 0) + 1);
      taken.add(colour);
    }
  }

  find(key: string): string | undefined {
    return this.colours.get(key);
  }
}

/** A colour of the style sheet, for a canvas. */
export function themeColour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}
