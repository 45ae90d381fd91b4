// A canvas that draws scenes on the map, with zoom and pan. Map coordinates count squares, y downwards.
"use strict";

const INK = DATA.colours;
const FONT = '-apple-system, "Segoe UI", "Liberation Sans", sans-serif';
const FOG = [14, 17, 23, 110], LIGHT = [244, 241, 220, 48];
const MAX_ZOOM = 12, PARTICLES = 1500, DRAG_PIXELS = 5;

/** The parts of a map's picture that never change. */
class Sheet {
  constructor(map) {
    Object.assign(this, map);
    this.outline = new Path2D();
    for (let y = 0; y < map.height; y++) {
      for (let x = 1, from = 0; x < map.width; x++) {
        const here = map.shown[y * map.width + x] >= 0, before = map.shown[y * map.width + x - 1] >= 0;
        if (here && !before) from = x;
        if (before && !here) this.outline.rect(from, y, x - from, 1);
      }
    }
    this.wallPath = new Path2D();
    for (let i = 0; i < map.walls.length; i += 4) {
      this.wallPath.moveTo(map.walls[i], map.walls[i + 1]);
      this.wallPath.lineTo(map.walls[i + 2], map.walls[i + 3]);
    }
    this.groundLayer = this.layer(map.ground);
  }

  /** A canvas with one RGBA pixel per square. */
  layer(pixels, canvas = element("canvas", { width: this.width, height: this.height })) {
    canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(pixels), this.width), 0, 0);
    return canvas;
  }

  centre(cell) {
    return { x: (this.square[cell] % this.width) + 0.5, y: Math.floor(this.square[cell] / this.width) + 0.5 };
  }

  /** The cell at a point, or within a square of it; -1 if none. `other` picks the other level of a bridge or roof. */
  cellAt({ x, y }, other) {
    let best = -1, nearest = 1.2;
    this.square.forEach((_, cell) => {
      const centre = this.centre(cell), away = Math.hypot(centre.x - x, centre.y - y);
      const preferred = (this.shown[this.square[cell]] === cell) !== Boolean(other);
      if (away < nearest || (away === nearest && preferred)) [best, nearest] = [cell, away];
    });
    return best;
  }
}

class Board {
  /** Boards that share a `camera` zoom and pan together. */
  constructor(canvas, sheet, camera = {}) {
    Object.assign(this, { canvas, sheet, camera, pen: canvas.getContext("2d"), scene: null, onClick: null, onHover: null });
    this.scratch = element("canvas", { width: sheet.width, height: sheet.height });
    (camera.boards ??= []).push(this);
    this.fit();
    new ResizeObserver(() => this.draw()).observe(canvas);
    this.listen();
  }

  /** Shows the whole map, or the floor between two x. */
  fit(left = 0, right = this.sheet.width) {
    this.move({ x: (left + right) / 2, y: this.sheet.height / 2, span: right - left, zoom: 1 });
  }

  move(change) {
    const camera = Object.assign(this.camera, change);
    camera.x = clamp(camera.x, 0, this.sheet.width);
    camera.y = clamp(camera.y, 0, this.sheet.height);
    camera.boards.forEach((board) => board.draw());
  }

  /** Zooms by a factor, keeping one point of the map where it is. */
  zoom(factor, fixed = this.camera) {
    const { x, y, zoom: old } = this.camera, zoom = clamp(old * factor, 1, MAX_ZOOM);
    this.move({ zoom, x: fixed.x + ((x - fixed.x) * old) / zoom, y: fixed.y + ((y - fixed.y) * old) / zoom });
  }

  get scale() {
    return this.camera.zoom * Math.min(this.canvas.clientWidth / this.camera.span, this.canvas.clientHeight / this.sheet.height);
  }

  toScreen({ x, y }) {
    const { scale, camera, canvas } = this;
    return [(x - camera.x) * scale + canvas.clientWidth / 2, (y - camera.y) * scale + canvas.clientHeight / 2];
  }

  toMap(event) {
    const [left, top] = this.toScreen({ x: 0, y: 0 });
    return { x: (event.offsetX - left) / this.scale, y: (event.offsetY - top) / this.scale };
  }

  listen() {
    let held = null;
    this.canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-clamp(event.deltaY * (event.deltaMode ? 30 : 1), -200, 200) / 400), this.toMap(event));
    }, { passive: false });
    this.canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      held = { left: event.clientX, top: event.clientY, x: this.camera.x, y: this.camera.y, dragged: false };
      this.canvas.setPointerCapture(event.pointerId);
    });
    this.canvas.addEventListener("pointermove", (event) => {
      if (!held) return this.onHover?.(this.toMap(event));
      const dx = event.clientX - held.left, dy = event.clientY - held.top;
      held.dragged ||= Math.hypot(dx, dy) > DRAG_PIXELS;
      if (held.dragged) this.move({ x: held.x - dx / this.scale, y: held.y - dy / this.scale });
    });
    this.canvas.addEventListener("pointerup", (event) => {
      if (held && !held.dragged) this.onClick?.(this.toMap(event), event);
      held = null;
    });
    this.canvas.addEventListener("pointercancel", () => (held = null));
  }

  draw(scene = this.scene) {
    this.scene = scene;
    const { canvas, pen, sheet } = this, ratio = devicePixelRatio;
    if (!scene || !canvas.clientWidth || !canvas.clientHeight) return;
    const width = Math.round(canvas.clientWidth * ratio), height = Math.round(canvas.clientHeight * ratio);
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const { scale } = this;
    this.radius = clamp(0.55 * scale, 5.5, 10);
    pen.setTransform(ratio, 0, 0, ratio, 0, 0);
    Object.assign(pen, { fillStyle: INK.void, lineCap: "round", lineJoin: "round", textAlign: "center", textBaseline: "middle" });
    pen.fillRect(0, 0, canvas.clientWidth, canvas.clientHeight);

    pen.save();
    pen.transform(scale, 0, 0, scale, ...this.toScreen({ x: 0, y: 0 }));
    pen.save();
    pen.clip(sheet.outline);
    this.drawField(scene);
    scene.players.filter((player) => player.state === ALIVE && !player.ghost).forEach((player) => this.drawCone(player, scale));
    pen.restore();
    Object.assign(pen, { strokeStyle: INK.wall, lineWidth: 1 / scale });
    pen.stroke(sheet.wallPath);
    pen.restore();

    this.drawNames(scene.places !== false);
    scene.links?.forEach(([from, to]) => this.line(this.toScreen(from), this.toScreen(to), INK.text + "b0", 1.2, [4, 4]));
    scene.players.filter((player) => player.state === DEAD).forEach((player) => this.drawFallen(player, scene));
    scene.marks.forEach((mark) => MARKS[mark.kind](this, this.toScreen(mark), mark));
    scene.players.filter((player) => player.state === ALIVE).forEach((player) => this.drawPlayer(player, scene));
  }

  drawField({ seen, heat, particles }) {
    const { pen, sheet } = this, squares = sheet.width * sheet.height;
    const overlay = (colourOf, value) => {
      const largest = new Uint8Array(squares), pixels = new Uint8Array(4 * squares);
      sheet.square.forEach((square, cell) => (largest[square] = Math.max(largest[square], value(cell))));
      largest.forEach((level, square) => pixels.set(colourOf(level), 4 * square));
      pen.drawImage(sheet.layer(pixels, this.scratch), 0, 0);
    };
    pen.imageSmoothingEnabled = false;
    pen.drawImage(sheet.groundLayer, 0, 0);
    pen.imageSmoothingEnabled = true;
    if (seen) overlay((lit) => (lit ? LIGHT : FOG), (cell) => (seen[cell >> 3] >> (cell & 7)) & 1);
    if (heat && particles) this.drawParticles(heat);
    else if (heat) overlay((level) => DATA.heat.colours[Math.min(level, DATA.heat.colours.length - 1)], (cell) => heat[cell]);
  }

  /** Dots in proportion to the density. Each keeps its place in its cell, so they do not flicker. */
  drawParticles(heat) {
    const { pen, sheet } = this, size = 2.4 / this.scale;
    const density = Float32Array.from(heat, (level) => Math.expm1(level * DATA.heat.logStep));
    const total = density.reduce((sum, value) => sum + value, EPSILON);
    const noise = (cell, draw) => Math.abs(Math.sin(cell * 12.9898 + draw * 78.233) * 43758.5453) % 1;
    pen.fillStyle = "#ff9ad2d0";
    density.forEach((value, cell) => {
      const { x, y } = sheet.centre(cell), dots = Math.floor((value / total) * PARTICLES + noise(cell, 0));
      for (let dot = 1; dot <= dots; dot++) {
        pen.fillRect(x - 0.5 + noise(cell, dot) - size / 2, y - 0.5 + noise(cell, -dot) - size / 2, size, size);
      }
    });
  }

  drawCone({ x, y, yaw, side, fieldOfView }, scale) {
    const { pen } = this, reach = Math.max((7 * this.radius) / scale, 3), half = (fieldOfView * Math.PI) / 360;
    pen.fillStyle = pen.createRadialGradient(x, y, 0, x, y, reach);
    pen.fillStyle.addColorStop(0, sideColour(side) + "a0");
    pen.fillStyle.addColorStop(1, sideColour(side) + "00");
    pen.beginPath();
    pen.moveTo(x, y);
    pen.arc(x, y, reach, -yaw - half, -yaw + half);
    pen.fill();
  }

  drawNames(withPlaces) {
    const { sheet, pen } = this, taken = [], small = clamp(this.scale * 1.05, 9.5, 14);
    const names = sheet.sites.map((site) => [...site, clamp(this.scale * 2.4, 16, 44)]);
    if (sheet.floors.length > 1) names.push(...sheet.floors.map(([name, left, right]) => [name, (left + right) / 2, 1, 14]));
    if (withPlaces) names.push(...sheet.places.map((place) => [...place, small]));
    for (const [name, x, y, size] of names) {
      pen.font = `${size > 14 ? 700 : 400} ${size}px ${FONT}`;
      const [left, top] = this.toScreen({ x, y }), half = pen.measureText(name).width / 2 + 2;
      if (taken.some((other) => Math.abs(other.left - left) < other.half + half && Math.abs(other.top - top) < (other.size + size) / 2)) continue;
      taken.push({ left, top, half, size });
      pen.fillStyle = INK.muted + "d0";
      pen.fillText(name, left, top);
    }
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

  text([x, y], words) {
    Object.assign(this.pen, { font: `600 11.5px ${FONT}`, strokeStyle: INK.void, lineWidth: 3, fillStyle: INK.text });
    this.pen.strokeText(words, x, y);
    this.pen.fillText(words, x, y);
  }

  /** A length in world units, in pixels. */
  units(length) {
    return (length / this.sheet.cellSize) * this.scale;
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
  fire: (board, at) => board.cloud(at, board.units(120), "#e8702a90"),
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
  locked: (board, at) => board.diamond(at, board.radius * 0.7, "#8d99ae"),
};
