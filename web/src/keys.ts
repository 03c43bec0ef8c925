// What a key of one view says about the keys of the others.
import type { HeldKey } from "./api";
import { OTHER, type Census, type Row } from "./history";
import type { Scene } from "./scene";

const JOINT = " | ";

export function typesOf({ run, at }: Scene): Census | undefined {
  return at && run.history("type").best(at.sample);
}

/** The type that a 2-level key begins with. Types have brackets too, so the longest one wins. */
export function headOf(shape: string, types: Census | undefined): string | undefined {
  for (let end = shape.lastIndexOf("["); end > 0; end = shape.lastIndexOf("[", end - 1)) {
    if (types?.listed(shape.slice(0, end))) return shape.slice(0, end);
  }
  return undefined;
}

/** The types between a 2-level key's brackets. Names have commas too, so known ones stay whole. */
export function splitTargets(list: string, types: Census | undefined): string[] {
  const pieces = list.split(",");
  const names = [];
  for (let start = 0, end; start < pieces.length; start = end) {
    end = Math.min(pieces.length, start + 64);
    while (end > start + 1 && !types?.listed(pieces.slice(start, end).join(","))) end--;
    names.push(pieces.slice(start, end).join(","));
  }
  return names;
}

export function hasTypes(by: string): boolean {
  return by.split(",").some((field) => field === "type" || field === "type2");
}

/** One field of a key of a view such as `process,type`. */
export function fieldOf(by: string, key: string, field: string): string | undefined {
  const fields = by.split(",");
  const parts = fields.length === 1 ? [key] : key.split(JOINT);
  return parts.length === fields.length ? parts[fields.indexOf(field)] : undefined;
}

/** Whether the key is not one of this view, but a type that was selected in another. */
export function isBorrowed(scene: Scene, key: string): boolean {
  const { state, history, at, run } = scene;
  if (state.by === "type" || !hasTypes(state.by)) return false;
  if (at && history.best(at.sample)?.listed(key)) return false;
  const types = run.history("type");
  return scene.moments.some(({ sample }) => types.best(sample)?.listed(key));
}

/** The type of the objects that a key of this view counts. */
export function typeOf(scene: Scene, key: string): string | undefined {
  const shape = fieldOf(scene.state.by, key, "type2");
  return shape === undefined ? fieldOf(scene.state.by, key, "type") : headOf(shape, typesOf(scene));
}

export function isSelected(scene: Scene, key: string): boolean {
  const chosen = scene.state.key;
  return chosen !== null && key.includes(chosen) && [key, typeOf(scene, key)].includes(chosen);
}

/** What stays selected in another view: the type, if that view has types. */
export function keyIn(scene: Scene, by: string): string | null {
  const { key } = scene.state;
  if (key === null || by === scene.state.by) return key;
  if (!hasTypes(by)) return null;
  return isBorrowed(scene, key) ? key : (typeOf(scene, key) ?? null);
}

export function heldKey({ run }: Scene, type: string | undefined): HeldKey | undefined {
  return run.holders?.keys?.find(({ key }) => key === type);
}

/** Whether most of a key's objects have their name only because nothing else fits them. */
export function isGuessed(row: Row | undefined, held: HeldKey | undefined): boolean {
  if (row?.guessed) return row.key !== OTHER && row.guessed > row.count / 2;
  // Older folders have no such column, and tell it only of the keys that have paths.
  const guessed = held?.evidence?.find(({ evidence }) => evidence === "guess")?.total ?? 0;
  return guessed > (held?.total ?? 0) / 2;
}
