// Keys, mouse and thumbs as one player's actions. A step lasts many frames: what is held in each adds up to
// one move, so a tap is a short step, and a person has just the choices that a bot has.
"use strict";

const MOVES = { KeyW: [0, 1], ArrowUp: [0, 1], KeyA: [-1, 0], ArrowLeft: [-1, 0], KeyS: [0, -1], ArrowDown: [0, -1], KeyD: [1, 0], ArrowRight: [1, 0] };
const CLIMBS = { Space: 1, KeyX: 2 };
const USES = { KeyE: 1, KeyG: 2, KeyC: 3, KeyV: 4, KeyF: 5, KeyH: 6, KeyB: 7 };
const DRAWS = { Digit1: 1, Digit2: 2, Digit3: 3, Digit4: 4, Digit5: 5 };
const AT_WILL = 1, SPRAY = 2, STICK_PIXELS = 48, WALK_PUSH = 0.7, DEAD_PUSH = 0.2;

const degrees = (x, y) => (Math.atan2(y, x) * 180) / Math.PI;
const shortTurn = (angle) => (((angle % 360) + 540) % 360) - 180;
const nearest = (values, gap) => values.reduce((best, value, index) => (gap(value) < gap(values[best]) ? index : best), 0);

class Controls {
  /** `commands` are by key code, and `active()` says whether the keys are the game's. */
  constructor(canvas, commands, active) {
    Object.assign(this, { held: new Set(), taps: new Map(), pointer: null, sticks: {}, serial: 0, stirred: false });
    const known = { ...MOVES, ...CLIMBS, ...USES, ...DRAWS, ShiftLeft: 1, ShiftRight: 1, Tab: 1 };
    addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey || !active(event) || !(event.code in known || event.code in commands)) return;
      event.preventDefault();
      if (!event.repeat) event.code in commands ? commands[event.code]() : this.press(event.code);
    });
    for (const name of ["keydown", "pointerdown", "pointermove", "wheel"]) addEventListener(name, () => (this.stirred = true));
    addEventListener("keyup", (event) => this.held.delete(event.code));
    addEventListener("blur", () => this.held.clear());
    canvas.addEventListener("contextmenu", (event) => event.preventDefault());
    for (const name of ["pointerdown", "pointermove", "pointerup", "pointercancel"]) {
      canvas.addEventListener(name, (event) => {
        if (name === "pointerdown") canvas.setPointerCapture(event.pointerId);
        document.body.classList.toggle("thumbs", event.pointerType === "touch");
        event.pointerType === "touch" ? this.touch(event) : this.point(event);
      });
    }
  }

  press(code) {
    this.held.add(code);
    this.taps.set(code, this.serial + 1);
  }

  /** Whether anything has been touched since the last call. */
  touched() {
    const { stirred } = this;
    this.stirred = false;
    return Boolean(stirred || this.held.size || Object.keys(this.sticks).length);
  }

  /** Forgets the taps that the server has played. One that came too late counts for the next step. */
  played(serial) {
    for (const [code, first] of this.taps) if (first <= serial) this.taps.delete(code);
  }

  point(event) {
    this.pointer = [event.offsetX, event.offsetY];
    if (!(event.buttons & 1)) this.held.delete("Fire");
    else if (!this.held.has("Fire")) this.press("Fire");
  }

  /** A stick stands wherever a thumb lands in its half. */
  touch({ type, pointerId, clientX: x, clientY: y }) {
    const half = x < innerWidth / 2 ? "move" : "aim";
    if (type === "pointerdown") this.sticks[half] = { pointerId, from: [x, y] };
    const name = Object.keys(this.sticks).find((each) => this.sticks[each].pointerId === pointerId);
    if (!name) return;
    const stick = this.sticks[name], [dx, dy] = [x - stick.from[0], y - stick.from[1]], reach = Math.max(Math.hypot(dx, dy), STICK_PIXELS);
    const lifted = type === "pointerup" || type === "pointercancel", ring = $(`${name}-stick`);
    this.pointer = null;
    stick.push = [dx / reach, -dy / reach];
    if (lifted) delete this.sticks[name];
    Object.assign(ring.style, lifted ? { left: "", top: "" } : { left: `${stick.from[0]}px`, top: `${stick.from[1]}px` });
    ring.firstChild.style.translate = lifted ? "" : `${stick.push[0] * STICK_PIXELS}px ${-stick.push[1] * STICK_PIXELS}px`;
  }

  /** World units a second, with y up. */
  velocity(topSpeed) {
    let [x, y] = this.sticks.move?.push ?? [0, 0];
    const push = Math.hypot(x, y), walks = this.sticks.move ? push < WALK_PUSH : this.held.has("ShiftLeft") || this.held.has("ShiftRight");
    for (const code of this.held) if (code in MOVES) [x, y] = [clamp(x + MOVES[code][0], -1, 1), clamp(y + MOVES[code][1], -1, 1)];
    const length = Math.hypot(x, y), speed = length > DEAD_PUSH ? Math.min(topSpeed, walks ? DATA.walk : Infinity) / length : 0;
    return [x * speed, y * speed];
  }

  /** The facing in degrees that is asked of a player at a point of the screen; `yaw` if none is. */
  aim([left, top], yaw) {
    const pushed = [this.sticks.aim, this.sticks.move].find((stick) => stick && Math.hypot(...stick.push) > DEAD_PUSH);
    if (pushed) return degrees(...pushed.push);
    const [x, y] = this.pointer ? [this.pointer[0] - left, top - this.pointer[1]] : [0, 0];
    return Math.hypot(x, y) > 2 ? degrees(x, y) : yaw;
  }

  choice(choices, whileHeld = Object.keys(choices)) {
    return choices[Object.keys(choices).find((code) => this.taps.has(code) || (this.held.has(code) && whileHeld.includes(code)))] ?? 0;
  }

  /** The env's seven parts that come nearest to a step's `move` and to `aim`, for a player who faces `yaw` and has `speeds`. */
  action(move, yaw, aim, speeds) {
    const speed = nearest(speeds, (each) => Math.abs(each * DATA.step - Math.hypot(...move)));
    const direction = Math.round(((degrees(...move) - yaw + 720) / 360) * DATA.directions) % DATA.directions;
    const turn = nearest(DATA.turns, (each) => Math.abs(shortTurn(aim - yaw - each)));
    const fire = this.choice({ Fire: SPRAY }) || (this.sticks.aim ? AT_WILL : 0);
    // Using goes on while its key is held, but each throw takes a press of its own.
    return [speed ? direction : 0, speed, turn, this.choice(CLIMBS), fire, this.choice(DRAWS, []), this.choice(USES, ["KeyE"])];
  }
}

/** Where a walk by `move`, in squares with y up, ends. It slides along walls, nearly as the server's does. */
function walk(sheet, exits, closed, from, cell, move, climb) {
  const centre = sheet.centre(cell), offset = [from.x - centre.x, centre.y - from.y], strides = Math.ceil(Math.hypot(...move) * 4);
  const exit = (dx, dy) => {
    const next = exits[(cell * 3 + climb) * 9 + (dx + 1) * 3 + dy + 1];
    return closed.has(sheet.square[next]) ? -1 : next;
  };
  for (let stride = 0; stride < strides; stride++) {
    const [dx, dy] = offset.map((_, axis) => Math.floor((offset[axis] += move[axis] / strides) + 0.5));
    const way = [[dx, dy], [dx, 0], [0, dy]].find(([x, y]) => (x || y) && exit(x, y) >= 0) ?? [0, 0];
    if (way[0] || way[1]) cell = exit(...way);
    for (const axis of [0, 1]) offset[axis] = clamp(offset[axis] - way[axis], -0.499, 0.499);
  }
  return { x: sheet.centre(cell).x + offset[0], y: sheet.centre(cell).y - offset[1] };
}
