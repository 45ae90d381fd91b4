// The legend: each symbol, drawn by the code that draws it on the map, beside its meaning.
"use strict";

const SWATCH_PIXELS = 26;
const MEANINGS = {
  player: "a player, their facing and health",
  flashed: "a player blinded by a flash",
  lit: "floor that the team sees",
  sighting: "an opponent in sight",
  trace: "where one was seen just now",
  ghost: "an opponent's true position",
  death: "a death",
  prediction: "a predicted point",
  guess: "your mark",
  locked: "your last confirmed mark",
  cursor: "the keyboard's cursor",
  sound: "where a sound seemed to be",
  hit: "a hit, along the line of fire",
  shot: "a shot",
  bomb: "the bomb",
  planted: "the planted bomb",
  smoke: "smoke",
  fire: "fire",
  flash: "a flash",
  blast: "an explosion",
  pickup: "something taken or used",
  health: "a health pack",
  weapon: "a weapon",
  door: "a closed door",
  open_door: "an open door",
  switch: "a switch",
  hazard: "a hazard",
  goal: "the goal",
};
const OPPONENT_KINDS = ["sighting", "trace", "ghost", "death"];

/** One symbol on a patch of floor. */
class Swatch extends Brush {
  radius = 5.5;
  scale = 14;

  constructor(kind, side) {
    const size = Math.round(SWATCH_PIXELS * devicePixelRatio), middle = SWATCH_PIXELS / 2, at = [middle, middle];
    super(element("canvas", { width: size, height: size }));
    Object.assign(this.pen, PEN).scale(size / SWATCH_PIXELS, size / SWATCH_PIXELS);
    this.tile(at, INK.low, SWATCH_PIXELS);
    const mark = { x: middle, y: middle, toX: middle + 1, toY: middle, side, age: 0.2 };
    if (kind === "lit") this.tile(at, `rgb(${LIGHT.slice(0, 3).join(" ")} / ${LIGHT[3] / 255})`, SWATCH_PIXELS);
    else if (kind === "hit" || kind === "shot") MARKS[kind](this, [3, middle], { ...mark, toX: SWATCH_PIXELS - 3 });
    else if (kind in MARKS) MARKS[kind](this, at, mark);
    else this.drawPlayer({ ...mark, index: 0, yaw: 0, health: 75, ghost: kind === "ghost", flags: kind === "flashed" ? FLASHED : 0 }, {});
  }

  toScreen({ x, y }) {
    return [x, y];
  }

  units(length) {
    return length / 14;
  }
}

/** Lists those kinds of symbol, in the colours that they have for `side` against `rival`. */
function showLegend(kinds, side, rival) {
  const lines = Object.entries(MEANINGS).filter(([kind]) => kinds.includes(kind)).map(([kind, meaning]) => {
    const line = element("li", {}, new Swatch(kind, OPPONENT_KINDS.includes(kind) ? rival : side).canvas, meaning);
    line.dataset.symbol = kind;
    return line;
  });
  $("symbols").replaceChildren(...lines);
}
