// The replay page: its controls, the roster, and the chart of errors under the map.
"use strict";

const SPEEDS = [0.25, 0.5, 1, 2, 4, 8];
const WEAPONS = ["melee", "pistol", "SMG", "rifle", "sniper", ""];
const ERROR_LINES = [["#ff9ad2", []], ["#f0e442", [5, 3]]];
const EVERYTHING = -1, NONE = -1;
const THUMB = 8; // half the slider's thumb, so that the chart lines up with it

const state = {
  round: 0, time: 0, playing: false, speed: 2, view: EVERYTHING, beliefs: [NONE, NONE], floor: -1,
  particles: false, truth: DATA.beliefs.length > 0, names: true, places: true,
  lastView: 0, // the side to go back to from the view of everything
};
let round, boards;

const knowledge = () => round.views[state.view];
const shownBeliefs = () => state.beliefs.map((index) => knowledge()?.beliefs[index]);

function update(change) {
  Object.assign(state, change);
  if (state.view !== EVERYTHING) state.lastView = state.view;
  state.time = clamp(state.time, 0, round.duration);
  showControls();
  showMoment();
}

async function openRound(index) {
  const wanted = (state.round = clamp(index, 0, DATA.rounds.length - 1));
  const loaded = await unpack(DATA.rounds[wanted].packed);
  if (wanted !== state.round) return;
  round = loaded;
  const labels = ["Everything", ...round.views.map((view) => `${round.sides[view.side]} knows`)];
  const choices = labels.length > 4
    ? [element("select", { id: "view", ariaLabel: "View", onchange: (event) => setView(event.target.selectedIndex - 1) }, ...labels.map((label) => new Option(label)))]
    : labels.map((label, at) => element("button", { onclick: () => setView(at - 1) }, label));
  $("views").replaceChildren($("views").firstChild, ...choices);
  $("views").hidden = $("truth").hidden = !round.views.length;
  $("scrub").max = round.duration;
  update({ time: 0, view: Math.min(state.view, round.views.length - 1) });
}

const setView = (view) => update({ view });

function setBelief(slot, index) {
  const beliefs = state.beliefs.with(slot, index);
  if (beliefs[0] === NONE) beliefs.splice(0, 2, slot ? index : NONE, NONE);
  // A belief belongs to a team, so picking one leaves the view of everything.
  update({ beliefs, ...(beliefs[0] !== NONE && { view: Math.min(state.lastView, round.views.length - 1) }) });
}

function showControls() {
  const [first, second] = shownBeliefs();
  $("round").selectedIndex = state.round;
  setText("match", ($("match").title = DATA.rounds[state.round].match));
  setEnabled("previous", state.round > 0);
  setEnabled("next", state.round < DATA.rounds.length - 1);
  $("speed").selectedIndex = state.speed;
  setText("play", state.playing ? "Pause" : "Play");
  if ($("view")) $("view").selectedIndex = state.view + 1;
  $("views").querySelectorAll("button").forEach((button, at) => (button.ariaPressed = at - 1 === state.view));
  state.beliefs.forEach((index, slot) => ($(`belief-${slot}`).selectedIndex = knowledge() ? index + 1 : 0));
  for (const name of ["particles", "truth", "names", "places"]) $(name).ariaPressed = state[name];
  setEnabled("truth", knowledge());
  setEnabled("particles", first);
  $("legend").hidden = !first;
  $("second").hidden = !second;
  $("chart-key").hidden = !first;
  [first, second].forEach((belief, slot) => setText(`line-${slot}`, belief ? DATA.beliefs[state.beliefs[slot]] : ""));
  $("chart").classList.toggle("tall", Boolean(first));
  showSymbols(first);
}

function showSymbols(belief) {
  const known = knowledge(), kinds = new Set(["player", "death", ...[...(known ?? round).marks, ...round.fixtures].map(([kind]) => kind)]);
  const anyone = (flag) => round.clip.flags.some((flags) => flags & flag);
  const shown = { lit: known, ghost: known && state.truth, prediction: belief, flashed: anyone(FLASHED), bomb: anyone(HAS_BOMB) };
  showLegend([...kinds, ...Object.keys(shown).filter((kind) => shown[kind])], known?.side ?? 0, known?.rival ?? 0);
}

function showMoment() {
  const { time } = state, known = knowledge();
  shownBeliefs().forEach((belief, slot) => {
    if (slot && !belief) return;
    const scene = known
      ? teamScene(round.clip, known, time, state.truth)
      : { players: playersAt(round.clip, time), marks: marksAt(round.marks, time) };
    scene.marks.unshift(...marksAt(round.fixtures, time));
    setText(`caption-${slot}`, belief ? addBelief(scene, belief, DATA.beliefs[state.beliefs[slot]]) : "");
    boards[slot].draw({ ...scene, names: state.names, places: state.places, particles: state.particles });
  });
  $("scrub").value = time;
  setText("time", `${clock(time)} / ${clock(round.duration)}`);
  setText("outcome", time >= round.duration ? round.outcome : "");
  showRoster();
  showFeed((known ?? round).notices, time);
  showChart();
}

/** Adds a belief to a scene, and returns its caption. */
function addBelief(scene, belief, name) {
  const { steps } = belief, step = stepAt(belief, state.time);
  scene.heat = row(belief.heat, Math.ceil(steps / belief.every), Math.floor(step / belief.every));
  scene.links = [];
  const matched = row(belief.matched, steps, step);
  row(belief.points, steps, step).forEach((cell, slot) => {
    if (cell < 0) return;
    const point = boards[0].sheet.centre(cell), player = scene.players.find(({ index }) => index === matched[slot]);
    scene.marks.push({ kind: "prediction", ...point });
    if (player) scene.links.push([point, player]);
  });
  const units = (error) => (error === null || Number.isNaN(error) ? "–" : Math.round(error));
  return `${name} · error ${units(belief.error[step])} · round mean ${units(belief.meanError)}`;
}

function showRoster() {
  const known = knowledge(), players = playersAt(round.clip, state.time), teams = round.sides.length <= 4;
  const hidden = (side) => known && !state.truth && side !== known.side;
  const opponents = known?.opponents[stepAt(known, state.time)];
  const signature = JSON.stringify([state.round, state.view, state.truth, opponents, players.map((p) => [p.state, p.health, p.weapon])]);
  if ($("roster").signature === signature) return;
  $("roster").signature = signature;
  const line = (player) => {
    const health = player.state === ALIVE ? player.health : 0, bar = element("i");
    bar.style.background = `linear-gradient(90deg, ${sideColour(player.side)} ${health}%, #2b3240 0)`;
    const note = ["no data", `${WEAPONS[player.weapon] ?? ""} ${health}`, "dead"][player.state];
    return element("li", { className: health ? "player" : "player out" }, element("bdi", {}, player.name), element("small", {}, note), bar);
  };
  const parts = round.sides.flatMap((name, side) => (hidden(side) ? [] : [
    teams ? element("h2", {}, [name, round.teams[side]].filter(Boolean).join(" · ")) : "",
    element("ul", {}, ...players.filter((player) => player.side === side).map(line)),
  ]));
  if (!teams) parts.unshift(element("h2", {}, "Players"));
  if (known && !state.truth) parts.push(element("h2", {}, "Opponents"), element("p", {}, `${opponents} alive`));
  $("roster").replaceChildren(...parts);
}

function showChart() {
  const canvas = $("chart"), pen = canvas.getContext("2d"), { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  pen.scale(devicePixelRatio, devicePixelRatio);
  const x = (time) => THUMB + (time / (round.duration || 1)) * (width - 2 * THUMB), base = height - 14;
  for (const [time, side] of round.deaths) {
    pen.fillStyle = sideColour(side);
    pen.fillRect(x(time) - 1.5, height - 10, 3, 10);
  }
  const beliefs = shownBeliefs().filter(Boolean);
  if (!beliefs.length) return;
  const worst = Math.max(1, ...beliefs.flatMap((belief) => [...belief.error].filter(Number.isFinite)));
  const unit = 10 ** Math.floor(Math.log10(worst)) / 2, top = Math.ceil(worst / unit) * unit;
  pen.fillStyle = "#2b3240";
  for (const y of [1, base]) pen.fillRect(THUMB, y, width - 2 * THUMB, 1);
  setText("chart-title", `Error in walking distance, 0 to ${top} units`);
  beliefs.forEach((belief, slot) => {
    const [colour, dashes] = ERROR_LINES[slot];
    Object.assign(pen, { strokeStyle: colour, lineWidth: 1.6 }).setLineDash(dashes);
    pen.beginPath();
    belief.error.forEach((error, step) => {
      const stroke = Number.isFinite(belief.error[step - 1]) ? "lineTo" : "moveTo";
      if (Number.isFinite(error)) pen[stroke](x(step * belief.step), base - (error / top) * (base - 1));
    });
    pen.stroke();
  });
  pen.fillStyle = INK.text;
  pen.fillRect(x(state.time) - 0.5, 1, 1, base - 1);
}

function showFloor(floor) {
  const { floors } = boards[0].sheet;
  state.floor = floor < floors.length ? floor : -1;
  boards[0].fit(...(floors[state.floor]?.slice(1) ?? []));
}

/** A match's name heads its rounds, so that a long one leaves room for their numbers and winners. */
function listRounds() {
  const several = DATA.rounds.some(({ match }) => match !== DATA.rounds[0].match);
  $("match").hidden = !several;
  DATA.rounds.forEach(({ match, label }, index) => {
    if (several && match !== DATA.rounds[index - 1]?.match) $("round").append(element("optgroup", { label: match }));
    (several ? $("round").lastChild : $("round")).append(new Option(label));
  });
}

function connect() {
  const [board] = boards, { sheet } = board;
  const toggle = (name) => () => update({ [name]: !state[name] });
  const play = () => update({ playing: !state.playing, time: state.time >= round.duration ? 0 : state.time });
  const skip = (sign) => (event) => update({ time: state.time + sign * (event.shiftKey ? 5 : 0.5) });
  const faster = (by) => () => update({ speed: clamp(state.speed + by, 0, SPEEDS.length - 1) });
  const pan = (dx, dy) => () => board.move({ x: board.camera.x + (60 * dx) / board.scale, y: board.camera.y + (60 * dy) / board.scale });
  const cycle = (index, count) => ((index + 2) % (count + 1)) - 1;
  const nextBelief = (slot) => () => setBelief(slot, cycle(knowledge() ? state.beliefs[slot] : NONE, DATA.beliefs.length));
  const clicks = {
    play, previous: () => openRound(state.round - 1), next: () => openRound(state.round + 1),
    particles: toggle("particles"), truth: toggle("truth"), names: toggle("names"), places: toggle("places"),
    "zoom-in": () => board.zoom(1.4), "zoom-out": () => board.zoom(1 / 1.4), fit: () => showFloor(-1), help: () => $("keys").showModal(),
  };
  for (const [id, action] of Object.entries(clicks)) $(id).onclick = action;
  bindKeys({
    " ": play, ArrowLeft: skip(-1), ArrowRight: skip(1), ArrowUp: faster(1), ArrowDown: faster(-1),
    Home: () => update({ time: 0 }), End: () => update({ time: round.duration }), "[": clicks.previous, "]": clicks.next,
    v: () => setView(cycle(state.view, round.views.length)), b: nextBelief(0), c: nextBelief(1),
    p: clicks.particles, t: clicks.truth, n: clicks.names, l: clicks.places, f: () => showFloor(state.floor + 1),
    "+": clicks["zoom-in"], "=": clicks["zoom-in"], "-": clicks["zoom-out"], 0: clicks.fit, "?": clicks.help,
    w: pan(0, -1), a: pan(-1, 0), s: pan(0, 1), d: pan(1, 0),
  }, () => !$("keys").open);

  const choose = (id, labels, action) => {
    $(id).append(...labels.map((label) => new Option(label)));
    $(id).onchange = () => action($(id).selectedIndex);
  };
  listRounds();
  $("round").onchange = () => openRound($("round").selectedIndex);
  choose("speed", SPEEDS.map((speed) => `${speed}×`), (speed) => update({ speed }));
  for (const slot of [0, 1]) choose(`belief-${slot}`, ["none", ...DATA.beliefs], (index) => setBelief(slot, index - 1));
  // After a choice by mouse, the keys go back to the page.
  document.addEventListener("change", ({ target }) => target.matches("select:not(.by-key)") && target.blur());
  $("scrub").oninput = () => update({ time: scrubbedTime() });
  $("chart").onpointerdown = $("chart").onpointermove = (event) => {
    if (event.buttons) update({ time: ((event.offsetX - THUMB) / ($("chart").clientWidth - 2 * THUMB)) * round.duration });
  };
  boards.forEach((each) => (each.onHover = (point) => setText("place", sheet.placeNames[sheet.place[sheet.cellAt(point)]] ?? "")));
  if (sheet.floors.length > 1) $("tools").prepend(...sheet.floors.map(([name], floor) => element("button", { onclick: () => showFloor(floor) }, name)));
  new ResizeObserver(() => round && showChart()).observe($("chart").parentNode);
}

start(async () => {
  const sheet = new Sheet(await unpack(DATA.map)), camera = {};
  boards = [0, 1].map((slot) => new Board($(`board-${slot}`), sheet, camera));
  setText("title", document.title);
  $("beliefs").hidden = !DATA.beliefs.length;
  $("beside").hidden = $("belief-1").hidden = DATA.beliefs.length < 2;
  const ramp = DATA.heat.colours.map(([red, green, blue, opacity]) => `rgb(${red} ${green} ${blue} / ${opacity / 255})`);
  $("ramp").style.background = `linear-gradient(90deg, ${ramp}), ${INK.low}`;
  ERROR_LINES.forEach(([colour, dashes], slot) => Object.assign($(`line-${slot}`).style, { color: colour, borderBottom: `2px ${dashes.length ? "dashed" : "solid"}` }));
  connect();
  await openRound(0);
  if (DATA.beliefs.length) setBelief(0, 0);
  animate((seconds) => {
    if (!state.playing) return;
    const time = state.time + seconds * SPEEDS[state.speed];
    if (time >= round.duration) return update({ time, playing: false });
    state.time = time;
    showMoment();
  });
});
