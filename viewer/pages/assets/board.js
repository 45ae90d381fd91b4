// A canvas that draws scenes on the map, with zoom and pan. Map coordinates count squares, y downwards.
"use strict";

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

class Board extends Brush {
  /** Boards that share a `camera` zoom and pan together. */
  constructor(canvas, sheet, camera = {}) {
    super(canvas);
    Object.assign(this, { sheet, camera, scene: null, onClick: null, onHover: null });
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

  /** Pans, if need be, to bring a point of the map into view. */
  reveal(point) {
    const [left, top] = this.toScreen(point), { clientWidth, clientHeight } = this.canvas;
    if (left < 0 || top < 0 || left > clientWidth || top > clientHeight) this.move({ x: point.x, y: point.y });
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
    Object.assign(pen, PEN, { fillStyle: INK.void });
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
    scene.overlay?.forEach((mark) => MARKS[mark.kind](this, this.toScreen(mark), mark));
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

  /** A length in world units, in pixels. */
  units(length) {
    return (length / this.sheet.cellSize) * this.scale;
  }
}
