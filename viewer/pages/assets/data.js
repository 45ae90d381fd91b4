// Reads what viewer/pages/page.py packed, and turns a clip and a team's knowledge into scenes for a Board.
"use strict";

const DATA = JSON.parse(document.getElementById("data").textContent);
const TYPES = { uint8: Uint8Array, int8: Int8Array, uint16: Uint16Array, int32: Int32Array, float32: Float32Array };
const ABSENT = 0, ALIVE = 1, DEAD = 2;
const HAS_BOMB = 1, FLASHED = 4;
const EPSILON = 1e-6;

const $ = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
const sideColour = (side) => (DATA.sideColours.at(side % DATA.sideColours.length));

/** A new element. Strings among the children become text, never markup. */
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function setText(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

/** A disabled button that kept the focus would swallow the page's keys. */
function setEnabled(id, enabled) {
  if (!enabled) $(id).blur();
  $(id).disabled = !enabled;
}

/** The slider's time. Browsers round its value, which must not keep it from its end. */
function scrubbedTime() {
  const value = Number($("scrub").value), end = Number($("scrub").max);
  return end - value < 1e-3 ? end : value;
}

async function unpack(text) {
  const squeezed = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([squeezed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(stream).arrayBuffer();
  const start = 4 + new DataView(buffer).getUint32(0, true);
  return JSON.parse(new TextDecoder().decode(buffer.slice(4, start)), (_, value) => {
    if (!value?.$array) return value;
    const array = new TYPES[value.$array](buffer.slice(start + value.from, start + value.to));
    if (value.stride) for (let i = value.stride; i < array.length; i++) array[i] += array[i - value.stride];
    return array;
  });
}

/** The players of a clip at a time, between its frames. */
function playersAt(clip, time) {
  const count = clip.side.length, exact = clamp(time / clip.step, 0, clip.frames - 1);
  const frame = Math.floor(exact + EPSILON), next = Math.min(frame + 1, clip.frames - 1);
  return clip.side.map((side, index) => {
    const a = frame * count + index, b = next * count + index;
    const dx = clip.x[b] - clip.x[a], dy = clip.y[b] - clip.y[a];
    const steady = clip.state[a] === ALIVE && clip.state[b] === ALIVE;
    const share = steady && Math.hypot(dx, dy) <= clip.longestMove ? Math.max(exact - frame, 0) : 0;
    const turn = ((clip.yaw[b] - clip.yaw[a] + 384) % 256) - 128;
    return {
      index, side, state: clip.state[a], name: clip.names?.[index], fieldOfView: clip.fieldOfView,
      x: (clip.x[a] + share * dx) / DATA.precision, y: (clip.y[a] + share * dy) / DATA.precision,
      yaw: ((clip.yaw[a] + share * turn) / 256) * 2 * Math.PI,
      health: clip.health?.[a] ?? 100, flags: clip.flags?.[a] ?? 0, weapon: clip.weapon?.[a],
    };
  });
}

function marksAt(marks, time) {
  return marks
    .filter(([, start, until]) => start <= time + EPSILON && time + EPSILON < until)
    .map(([kind, start, until, side, x, y, toX, toY]) => (
      { kind, side, x, y, toX, toY, age: clamp((time - start) / (until - start), 0, 1) }));
}

const stepAt = (knowledge, time) => clamp(Math.floor(time / knowledge.step + EPSILON), 0, knowledge.steps - 1);
const row = (array, rows, index) => array.subarray((index * array.length) / rows, ((index + 1) * array.length) / rows);

/** What one team knows at a time. With `truth`, its opponents are added as outlines. */
function teamScene(clip, knowledge, time, truth) {
  const players = playersAt(clip, time).map((player) => ({ ...player, ghost: player.side !== knowledge.side }));
  return {
    players: players.filter((player) => !player.ghost || (truth && player.state === ALIVE)),
    marks: marksAt(knowledge.marks, time),
    seen: row(knowledge.seen, knowledge.steps, stepAt(knowledge, time)),
  };
}

/** Calls `advance(seconds)` at every screen refresh. */
function animate(advance) {
  let last = performance.now();
  const tick = (now) => {
    advance(clamp((now - last) / 1000, 0, 0.25));
    last = now;
    requestAnimationFrame(tick);
  };
  requestAnimationFrame(tick);
}

/** Runs `actions[key]`, unless the focused control has its own use for that key. */
function bindKeys(actions, enabled = () => true) {
  document.addEventListener("keydown", (event) => {
    const typing = event.target.matches("select, textarea, input[type=number]") && event.key !== "Enter";
    // An answer that is already chosen has no more use for Enter.
    const chosen = event.key === "Enter" && event.target.matches(".answer[aria-pressed=true]");
    const pressing = event.target.matches("button.by-key") && [" ", "Enter"].includes(event.key) && !chosen;
    const action = actions[event.key.length === 1 ? event.key.toLowerCase() : event.key];
    if (!action || typing || pressing || event.ctrlKey || event.metaKey || event.altKey || !enabled()) return;
    event.preventDefault();
    action(event);
  });
  // Space presses a button that was reached by Tab, but plays after one was clicked.
  document.addEventListener("keyup", (event) => event.key === "Tab" && event.target.classList.add("by-key"));
  document.addEventListener("focusout", (event) => event.target.classList.remove("by-key"));
}

function showFeed(notices, time) {
  const past = notices.filter(([at]) => at <= time + EPSILON), feed = $("feed");
  if (feed.notices === notices && feed.count === past.length) return;
  Object.assign(feed, { notices, count: past.length });
  const lines = past.slice(-40).reverse().map(([at, text]) => element("li", {}, element("time", {}, clock(at)), element("span", {}, text)));
  feed.replaceChildren(...lines);
}

function start(main) {
  main().catch((error) => {
    document.body.replaceChildren(element("p", { className: "card" }, `This page needs a browser from 2023 or later (${error}).`));
    throw error;
  });
}
