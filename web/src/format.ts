// Numbers and names as people read them.
import type { Measure } from "./history";

export type Format = (value: number) => string;

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const SIZE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];

function threeDigits(value: number): string {
  return value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
}

function scaled(bytes: number, digits: Format): string {
  let unit = 0;
  for (; bytes >= 1023.5 && unit < SIZE_UNITS.length - 1; unit++) bytes /= 1024;
  return `${unit === 0 ? Math.round(bytes) : digits(bytes)} ${SIZE_UNITS[unit] ?? ""}`;
}

const trimmed: Format = (value) => String(Number(value.toFixed(3)));

export const size: Format = (bytes) => scaled(bytes, threeDigits);
export const count: Format = (value) => GROUPED.format(value);
export const milliseconds: Format = (ms) =>
  ms < 999.5 ? `${threeDigits(ms)} ms` : `${threeDigits(ms / 1000)} s`;

export const percent: Format = (share) =>
  share > 0 && share < 0.001 ? "<0.1%" : `${(share * 100).toFixed(share < 0.0995 ? 1 : 0)}%`;

export function amount(measure: Measure): Format {
  return measure === "total" ? size : count;
}

export function signed(format: Format, value: number): string {
  return Math.round(value) === 0 ? "0" : (value > 0 ? "+" : "−") + format(Math.abs(value));
}

export function plural(number: number, noun: string): string {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** A time since the run began, or a length of time: 1.5 s, 2m 30s, 1d 4h. */
export function elapsed(seconds: number, decimals = seconds < 10 ? 2 : 1): string {
  const rounded = Number(seconds.toFixed(decimals));
  if (rounded < 60) return `${rounded} s`;
  const parts: [number, string][] = [
    [Math.floor(rounded / 86400), "d"],
    [Math.floor(rounded / 3600) % 24, "h"],
    [Math.floor(rounded / 60) % 60, "m"],
    [Number((rounded % 60).toFixed(decimals)), "s"],
  ];
  return parts.flatMap(([value, unit]) => (value ? `${value}${unit}` : [])).join(" ");
}

/** The same with no more digits than a sentence needs. */
export function roughly(seconds: number): string {
  if (seconds >= 3600) return elapsed(Math.round(seconds / 60) * 60);
  return seconds >= 60 ? elapsed(seconds, 0) : elapsed(seconds);
}

export function clockTime(iso: string | undefined): string {
  return iso?.replace(/^([\d-]+)T([\d:]+).*/, "$1 $2 UTC") ?? "";
}

/** The time of day in UTC, as exact as an axis with this step needs it. */
export function clockTick(epochMs: number, stepSeconds: number): string {
  const date = new Date(epochMs);
  if (Number.isNaN(date.getTime())) return "";
  const iso = date.toISOString();
  if (stepSeconds >= 3 * 3600) return `${iso.slice(5, 10)} ${iso.slice(11, 16)}`;
  return iso.slice(11, stepSeconds >= 1 ? 19 : stepSeconds >= 0.1 ? 21 : 23);
}

/** Control characters and those that reorder text become visible, so that a key cannot pose. */
export function printable(text: string, limit = Infinity): string {
  const short =
    text.length > limit ? `${text.slice(0, limit * 0.75)} … ${text.slice(-limit * 0.25)}` : text;
  return short.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0).toString(16);
    if (character === "\n") return "\\n";
    return code.length <= 2 ? `\\x${code.padStart(2, "0")}` : `\\u${code}`;
  });
}

export function viewName(by: string): string {
  const name = by.replaceAll("type2", "2-level type").replaceAll(",", " + ");
  return name.charAt(0).toUpperCase() + name.slice(1);
}

/** How an axis counts and is labelled. */
export interface Unit {
  value: Format;
  tick: Format;
  steps: number[];
}

function decimalSteps(lowest: number): number[] {
  return Array.from({ length: 16 }, (_, power) => 10 ** (power + lowest)).flatMap((step) =>
    [1, 2, 5].map((factor) => Number((factor * step).toPrecision(1))),
  );
}

const COMPACT = new Intl.NumberFormat("en-US", { notation: "compact", maximumFractionDigits: 2 });

export const UNITS = {
  total: {
    value: size,
    tick: (bytes) => (bytes === 0 ? "0" : scaled(bytes, trimmed)),
    steps: [0, 1, 2, 3, 4].flatMap((power) =>
      [1, 2, 5, 10, 20, 50, 100, 256, 512].map((step) => step * 1024 ** power),
    ),
  },
  count: { value: count, tick: (value) => COMPACT.format(value), steps: decimalSteps(0) },
  share: { value: percent, tick: (share) => `${Math.round(share * 100)}%`, steps: [0.25, 0.5, 1] },
  milliseconds: {
    value: milliseconds,
    tick: (ms) => (ms === 0 ? "0" : ms < 1000 ? `${trimmed(ms)} ms` : `${trimmed(ms / 1000)} s`),
    steps: decimalSteps(-3),
  },
} satisfies Record<string, Unit>;

export const TIME_STEPS = [
  ...[0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30],
  ...[1, 2, 5, 10, 15, 30].map((minutes) => minutes * 60),
  ...[1, 2, 3, 6, 12].map((hours) => hours * 3600),
  ...[1, 2, 7, 14, 30, 100, 365].map((days) => days * 86400),
];
