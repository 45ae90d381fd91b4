// How players and marks are drawn, on the map and in its legend alike.
"use strict";

const INK = DATA.colours;
const FONT = '-apple-system, "Segoe UI", "Liberation Sans", sans-serif';
const FOG = [14, 17, 23, 110], LIGHT = [244, 241, 220, 48];
const PEN = { lineCap: "round", lineJoin: "round", textAlign: "center", textBaseline: "middle" };

/** Draws on a canvas. A subclass has `radius` and `scale` in pixels, `toScreen(point)` and `units(length)`. */
class Brush {
  constructor(canvas) {
    Object.assign(this, { canvas, pen: canvas.getContext("2d") });
  }

  drawFallen(player, scene) {
    MARKS.death(this, this.toScreen(player), player);
    if (scene.deadNames) this.drawName(player, scene);
  }

  drawName(player, { names, chosen }) {
    const at = this.toScreen(player);
    if (player.index === chosen) this.ring(at, this.radius + 8, INK.text, 2);
    if (names && player.name) this.text([at[0], at[1] + this.radius + 12], Array.from(player.name).slice(0, 18).join(""));
  }

  drawPlayer(player, scene) {
    const at = this.toScreen(player), { radius } = this, colour = sideColour(player.side);
    const ahead = (length) => [at[0] + Math.cos(player.yaw) * length, at[1] - Math.sin(player.yaw) * length];
    this.disc(at, radius + (player.ghost ? 2 : 3.5), INK.void + "d8");
    if (player.ghost) this.ring(at, radius - 1, colour, 2.4);
    else {
      this.disc(at, radius - 0.5, player.flags & FLASHED ? "#ffffff" : colour);
      this.ring(at, radius + 1.9, colour, 1.6, Math.min(player.health / 100, 1));
    }
    this.line(ahead(radius * (player.ghost ? 1 : 0.4)), ahead(radius * 1.8), player.ghost ? colour : INK.text, 2);
    if (player.flags & HAS_BOMB) MARKS.bomb(this, [at[0] + radius + 1, at[1] - radius - 1]);
    this.drawName(player, scene);
  }

  disc([x, y], radius, fillStyle) {
    this.pen.fillStyle = fillStyle;
    this.pen.beginPath();
    this.pen.arc(x, y, radius, 0, 2 * Math.PI);
    this.pen.fill();
  }

  tile([x, y], fillStyle, size = this.scale) {
    Object.assign(this.pen, { fillStyle }).fillRect(x - size / 2, y - size / 2, size, size);
  }

  cloud(at, radius, colour) {
    const fill = this.pen.createRadialGradient(...at, radius * 0.7, ...at, radius * 1.15);
    fill.addColorStop(0, colour);
    fill.addColorStop(1, colour.slice(0, 7) + "00");
    this.disc(at, radius * 1.15, fill);
  }

  ring([x, y], radius, strokeStyle, lineWidth, share = 1) {
    Object.assign(this.pen, { strokeStyle, lineWidth }).beginPath();
    this.pen.arc(x, y, radius, -Math.PI / 2, (2 * share - 0.5) * Math.PI);
    this.pen.stroke();
  }

  line(from, to, strokeStyle, lineWidth, dashes = []) {
    Object.assign(this.pen, { strokeStyle, lineWidth }).beginPath();
    this.pen.setLineDash(dashes);
    this.pen.moveTo(...from);
    this.pen.lineTo(...to);
    this.pen.stroke();
    this.pen.setLineDash([]);
  }

  diamond([x, y], half, fillStyle) {
    Object.assign(this.pen, { fillStyle, strokeStyle: INK.void, lineWidth: 3 }).beginPath();
    [[half, 0], [0, half], [-half, 0], [0, -half]].forEach(([dx, dy]) => this.pen.lineTo(x + dx, y + dy));
    this.pen.closePath();
    this.pen.stroke();
    this.pen.fill();
  }

  /** A diamond that stands for `count` on one spot. */
  counted([x, y], half, fillStyle, count) {
    this.diamond([x, y], half, fillStyle);
    if (count > 1) this.text([x + half + 9, y - half], `×${count}`);
  }

  text([x, y], words) {
    Object.assign(this.pen, { font: `600 11.5px ${FONT}`, strokeStyle: INK.void, lineWidth: 3, fillStyle: INK.text });
    this.pen.strokeText(words, x, y);
    this.pen.fillText(words, x, y);
  }
}

const faded = (colour, share) => colour + Math.round(255 * clamp(share, 0, 1)).toString(16).padStart(2, "0");
const target = (board, mark) => board.toScreen({ x: mark.toX, y: mark.toY });

/** How each kind of mark is drawn, at a point of the screen. */
const MARKS = {
  door: (board, at) => board.tile(at, "#f0e442e6"),
  open_door: (board, at) => board.tile(at, "#f0e44233"),
  hazard: (board, at) => board.tile(at, "#e8702a8c"),
  goal: (board, at) => board.tile(at, "#1fc596cc"),
  switch(board, at) {
    board.ring(at, board.radius * 0.8, "#f0e442", 2);
    board.disc(at, board.radius * 0.35, "#f0e442");
  },
  health(board, [x, y]) {
    const half = board.radius * 0.65;
    board.line([x - half, y], [x + half, y], "#1fc596", board.radius / 2);
    board.line([x, y - half], [x, y + half], "#1fc596", board.radius / 2);
  },
  weapon(board, at) {
    board.tile(at, INK.text, board.radius * 1.3);
    board.tile(at, INK.void, board.radius * 0.6);
  },
  smoke: (board, at) => board.cloud(at, board.units(DATA.smokeRadius), INK.smoke + "a0"),
  fire: (board, at) => board.cloud(at, board.units(150), "#e8702a90"),
  flash: (board, at, { age }) => board.cloud(at, board.units(60 + 120 * age), faded("#ffffff", 0.9 - age)),
  blast: (board, at, { age }) => board.ring(at, board.units(40 + 200 * age), faded("#e8702a", 1 - age), 3),
  shot: (board, at, mark) => board.line(at, target(board, mark), faded("#f0e442", 0.7 - 0.5 * mark.age), 1),
  hit: (board, at, mark) => board.line(at, target(board, mark), faded("#f0e442", 1 - 0.7 * mark.age), 1.8),
  pickup: (board, at, { age }) => board.ring(at, board.radius * (1 + 1.5 * age), faded("#1fc596", 1 - age), 2),
  sound(board, _, mark) {
    for (const size of [0.8, 1.6]) board.ring(target(board, mark), board.radius * (size + mark.age), faded(INK.text, 0.7 * (1 - mark.age)), 1);
  },
  trace: (board, at, { side, age }) => board.disc(at, board.radius * 0.4, faded(sideColour(side), 0.8 * (1 - age))),
  sighting(board, at, { side, x, y, toX, toY }) {
    const ahead = (length) => [at[0] + (toX - x) * length, at[1] + (toY - y) * length];
    board.disc(at, board.radius + 3.5, INK.text);
    board.disc(at, board.radius + 1.7, INK.void);
    board.disc(at, board.radius, sideColour(side));
    board.line(ahead(board.radius * 0.4), ahead(board.radius * 2), INK.text, 2);
  },
  death(board, [x, y], { side }) {
    const half = board.radius * 0.6;
    for (const [colour, width] of [[INK.void, 4.5], [sideColour(side), 2.2]]) {
      board.line([x - half, y - half], [x + half, y + half], colour, width);
      board.line([x - half, y + half], [x + half, y - half], colour, width);
    }
  },
  bomb(board, [x, y]) {
    const half = board.radius * 0.55;
    Object.assign(board.pen, { fillStyle: INK.bomb, strokeStyle: INK.text, lineWidth: 1.2 });
    board.pen.fillRect(x - half, y - half, 2 * half, 2 * half);
    board.pen.strokeRect(x - half, y - half, 2 * half, 2 * half);
  },
  planted(board, at) {
    board.ring(at, board.radius * 2, INK.bomb, 2);
    MARKS.bomb(board, at);
  },
  prediction: (board, at) => board.diamond(at, board.radius * 0.95, INK.text),
  guess: (board, at, { count }) => board.counted(at, board.radius * 0.95, INK.text, count),
  locked: (board, at, { count }) => board.counted(at, board.radius * 0.7, "#8d99ae", count),
  cursor(board, [x, y]) {
    const near = board.radius * 0.7, far = board.radius * 1.7;
    for (const [dx, dy] of [[1, 0], [0, 1], [-1, 0], [0, -1]]) board.line([x + dx * near, y + dy * near], [x + dx * far, y + dy * far], "#f0e442", 2);
  },
};
