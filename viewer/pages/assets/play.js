// The page on which people play: the lobby, the connection, and the board between the server's steps.
"use strict";

const WEAPONS = ["Knife", "Pistol", "SMG", "Rifle", "Sniper"];
const USE_NAMES = { KeyE: "Use", KeyG: "Drop bomb", KeyC: "Smoke near", KeyV: "Smoke far", KeyF: "Flash", KeyH: "Grenade", KeyB: "Fire grenade" };
const AIMS = {
  defuse: ["Plant the bomb on a site and guard it, or kill every CT.", "Stop the bomb: kill every T, run out the clock, or defuse it."],
  deathmatch: ["Kill the others. You come back when you die."],
  course: ["Reach the green goal. Switches open doors, and orange ground hurts."],
};
const ABSENCES = {
  still: "You have touched nothing for a while, so a bot plays for you. Move to take over.",
  unheard: "Your actions reach the server too late, so a bot plays for you.",
};
const LEAST_SQUARE = 8, NEAR_SQUARE = 13, SEND_SECONDS = 0.06, SETTLE_SECONDS = 0.12, NOTICE_SECONDS = 6, LONGEST_GLIDE = 6;
const KEY = `fogstrike-key-${location.pathname}`;

const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
const sideName = (side) => (DATA.game === "defuse" ? DATA.sides[side].toUpperCase() : DATA.sides[side]);
const aimOf = (side) => AIMS[DATA.game]?.[side % AIMS[DATA.game].length] ?? "";
const thumbs = () => document.body.classList.contains("thumbs");

/** The replay page's board. The pointer aims here, so it does not pan. */
class PlayBoard extends Board {
  listen() {
    this.nearer = 1;
    this.canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.nearer = clamp(this.nearer * (event.deltaY < 0 ? 1.15 : 1 / 1.15), 0.3, 3);
    }, { passive: false });
  }

  /** Shows the whole map if it can be read, and else keeps the player in the middle. */
  follow({ x, y }) {
    const { sheet, canvas } = this, whole = Math.min(canvas.clientWidth / sheet.width, (canvas.clientHeight - 90) / sheet.height);
    const scale = (whole >= LEAST_SQUARE ? whole : NEAR_SQUARE) * this.nearer, fits = scale <= whole;
    const zoom = (this.camera.zoom * scale) / this.scale;
    Object.assign(this.camera, { zoom, x: fits ? sheet.width / 2 : x, y: fits ? sheet.height / 2 : y });
  }
}

class Client {
  constructor(sheet, exits) {
    Object.assign(this, { sheet, exits, state: null, heat: Boolean(DATA.ownName && DATA.belief), learned: new Set(), ended: false, retries: 0 });
    this.board = new PlayBoard($("board"), sheet);
    const ready = () => !$("banner").hidden && $("ready").click(), help = () => $("help").showModal();
    const pause = () => (this.state.phase === "playing" ? this.send({ type: "pause" }) : ready());
    const commands = { Enter: ready, NumpadEnter: ready, KeyP: pause, KeyB: () => $("heat").click(), Escape: help };
    // While a card is up, Tab and Enter go to its buttons.
    const forButtons = (event) => !$("banner").hidden && (event.code === "Tab" || event.target === $("leave"));
    this.controls = new Controls($("board"), commands, (event) => this.state && !$("help").open && !forButtons(event));
    this.fillLobby();
    $("menu").onclick = help;
    $("ready").onclick = () => (this.send({ type: "ready" }), setEnabled("ready", false), setText("ready", "Waiting for the others"));
    $("leave").onclick = $("quit").onclick = () => (this.send({ type: "leave" }), this.toLobby(DATA.ownName ? "You have left. You can close this page." : ""));
    $("heat").onclick = () => (this.send({ type: "choose", heat: (this.heat = !this.heat) }), $("heat").blur());
    $("still-agree").onchange = () => {
      this.send({ type: "choose", agree: (this.agrees = $("agree").checked = $("still-agree").checked) });
      this.owesRefusal ||= !this.agrees && this.socket.readyState !== WebSocket.OPEN;
    };
    addEventListener("blur", () => DATA.ownName && this.state?.phase === "playing" && pause());
    this.connect();
    animate((seconds) => this.state && this.frame(seconds));
  }

  fillLobby() {
    document.body.classList.toggle("thumbs", matchMedia("(pointer: coarse)").matches);
    setText("title", document.title);
    Object.assign($("name"), { maxLength: DATA.longestName, value: DATA.ownName ?? "" });
    $("side").append(...DATA.sides.map((name, side) => new Option(sideName(side), name, false, side === DATA.side)));
    $("side-line").hidden = $("skill-line").hidden = DATA.sides.length < 2;
    $("agree").checked = $("name").parentNode.hidden = Boolean(DATA.ownName);
    $("heat").hidden = !DATA.belief;
    $("studies").hidden = !DATA.studies.length;
    $("study-links").append(...DATA.studies.map(([number, title]) => element("li", {}, element("a", { href: `study/${number}` }, title))));
    ($("lobby").onchange = () => {
      setText("aim", `${aimOf($("side").selectedIndex)} You see from above, and know only what your side sees and hears.`);
      $("skill").disabled = Boolean($("game").value);
    })();
    $("game").onchange = () => (this.choseGame = true);
    $("lobby").onsubmit = (event) => {
      event.preventDefault();
      this.agrees = $("agree").checked;
      const skill = $("skill").value ? Number($("skill").value) : null, name = DATA.ownName ? "" : $("name").value;
      this.send({ type: "join", name, agree: $("agree").checked, person: !navigator.webdriver, game: $("game").value || null, side: $("side").value, skill });
      setEnabled("join", false);
    };
  }

  connect() {
    const socket = (this.socket = new WebSocket(new URL("socket", location.href.replace(/^http/, "ws"))));
    socket.onopen = () => {
      this.retries = 0;
      if ((this.returning = sessionStorage.getItem(KEY))) this.send({ type: "return", key: this.returning });
    };
    socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      this[`on_${message.type}`](message);
    };
    socket.onclose = () => {
      if (this.ended) return;
      setEnabled("join", false);
      if (++this.retries > 40) return this.toLobby("The server has stopped, or cannot be reached. Reload the page to try again.");
      if (!this.state) this.toLobby("Looking for the server…", false);
      setTimeout(() => this.connect(), 750);
    };
  }

  send(message) {
    if (this.socket.readyState === WebSocket.OPEN) this.socket.send(JSON.stringify(message));
  }

  toLobby(words, forget = true) {
    if (forget) sessionStorage.removeItem(KEY);
    this.ended ||= Boolean(DATA.ownName && this.state);
    Object.assign(this, { state: null, returning: null });
    $("help").close();
    $("table").hidden = true;
    $("lobby").hidden = false;
    setText("refusal", words ?? "");
    setEnabled("join", !this.ended && this.socket.readyState === WebSocket.OPEN);
  }

  on_lobby({ games }) {
    const chosen = $("game").value, open = games.filter(({ free }) => free.some(Boolean));
    $("game").replaceChildren(...open.map(({ game, names }) => new Option(`Join ${names.join(", ")}`, game)), new Option("A new game", ""));
    if (this.choseGame) $("game").value = open.some(({ game }) => game === chosen) ? chosen : "";
    $("game-line").hidden = !open.length;
    $("lobby").onchange();
    if (!this.state && !this.returning && ($("lobby").hidden || $("refusal").textContent.endsWith("…"))) this.toLobby();
  }

  on_error({ words }) {
    if (this.state && !this.returning) this.notices.push([this.state.time, words]);
    else this.toLobby(words);
  }

  on_closed({ words, final }) {
    this.ended ||= Boolean(final || this.state?.result?.last);
    if (!this.state?.result?.last) this.toLobby(words ?? $("refusal").textContent);
  }

  on_seated({ key, agrees }) {
    sessionStorage.setItem(KEY, key);
    Object.assign(this, { state: null, returning: null, serial: 0 });
    $("still-agree").checked = this.agrees ??= agrees; // it may have changed while the connection was down
    $("lobby").hidden = true;
    $("table").hidden = false;
    document.activeElement.blur();
    if (this.owesRefusal) this.send({ type: "choose", agree: (this.owesRefusal = false) });
    this.send({ type: "choose", heat: this.heat, agree: this.agrees });
  }

  on_state(state) {
    if ($("table").hidden) return; // it was on its way when they left
    const last = this.state, fresh = last?.round !== state.round;
    if (fresh) Object.assign(this, { marks: [], notices: [], drawn: null, aim: state.team[state.me.index][2] });
    if (fresh || last.tick !== state.tick) {
      this.marks = this.marks.filter(([, , until]) => until > state.time + EPSILON).concat(state.marks);
      this.notices.push(...state.notices.map((words) => [state.time, words]));
      this.before = fresh ? state.team : last.team;
    }
    const doors = state.marks.filter(([kind]) => kind === "door");
    this.closed = new Set(doors.map(([, , , , x, y]) => Math.floor(y) * this.sheet.width + Math.floor(x)));
    this.controls.serial = Math.max(this.controls.serial, state.serial);
    state.phase === "playing" ? this.controls.played(state.serial) : this.controls.taps.clear();
    if (state.phase === "playing" && last?.phase !== "playing") this.controls.touched(); // starting a round is not playing it
    const [x, y, , health] = state.team[state.me.index], slip = this.drawn ? [this.drawn.x - x, this.drawn.y - y] : [0, 0];
    if (!fresh && health < last.team[state.me.index][3]) $("table").animate([{ boxShadow: "inset 0 0 70px 20px #ff5d47" }, {}], { duration: 500, pseudoElement: "::after" });
    // A later round begins with a moment in which nobody moves.
    const since = fresh && state.round > 1 && !state.time ? -DATA.freeze : 0;
    Object.assign(this, { state, since, move: [0, 0], sent: "", sentAt: -Infinity, slip: Math.hypot(...slip) < 3 ? slip : [0, 0] });
    Object.assign(state, { seen: bytes(state.seen), heat: state.heat && bytes(state.heat) });
    if (fresh) showLegend(["player", "lit", "sighting", "trace", "death", "sound", "hit", "shot", "bomb", "planted", "smoke", "fire", ...state.marks.map(([kind]) => kind)], state.side, this.rival);
    this.showStatus();
    this.showBanner(fresh || last.phase !== state.phase);
    this.showGear();
  }

  get rival() {
    return DATA.sides.length === 2 ? 1 - this.state.side : -1;
  }

  get alive() {
    return Boolean(this.state.team[this.state.me.index][4]);
  }

  /** Own movement answers at once. The step's action is sent early, as if the keys will stay as they are. */
  frame(seconds) {
    const { state, controls, sheet, board } = this, { me } = state, playing = state.phase === "playing";
    const [x, y, yaw] = state.team[me.index], before = clamp(this.since, 0, DATA.step);
    this.since += playing ? seconds * DATA.speed : 0;
    const passed = clamp(this.since, 0, DATA.step), works = controls.held.has("KeyE") && me.uses.includes(USES.KeyE) && DATA.game === "defuse";
    const velocity = playing && this.alive && !works ? controls.velocity(me.speed) : [0, 0];
    this.move = this.move.map((part, axis) => part + velocity[axis] * (passed - before));
    this.slip = this.slip.map((part) => part * Math.exp(-seconds / SETTLE_SECONDS));
    const at = walk(sheet, this.exits, this.closed, { x, y }, me.cell, this.move.map((part) => part / sheet.cellSize), controls.choice(CLIMBS));
    this.drawn = { x: at.x + this.slip[0], y: at.y + this.slip[1] };
    const watched = this.alive ? null : state.team.findIndex((mate) => mate[4]), players = this.players(playing ? passed / DATA.step : 1);
    board.follow(players[watched] ?? this.drawn);
    this.aim = this.alive ? controls.aim(board.toScreen(this.drawn), this.aim) : yaw;
    Object.assign(players[me.index], this.drawn, { yaw: (this.aim * Math.PI) / 180 });
    if (playing) this.act(this.move.map((part, axis) => part + velocity[axis] * (DATA.step - passed)), yaw);
    const time = state.time + 0.99 * passed;
    board.draw({ players, marks: marksAt(this.marks, time), seen: state.seen, heat: this.heat && state.heat, names: true, chosen: me.index, places: DATA.game !== "course" });
    const recent = this.notices.filter(([when]) => when > state.time - NOTICE_SECONDS).slice(-4).map(([, words]) => words);
    if (recent.join() !== this.recent) $("feed").replaceChildren(...recent.map((words) => element("li", {}, words)));
    this.recent = recent.join();
    setText("hint", this.socket.readyState !== WebSocket.OPEN && !this.ended ? "The connection is lost, and a bot plays for you. Trying again…" : playing ? this.hint() : "");
  }

  act(move, yaw) {
    const { controls } = this, action = controls.action(move, yaw, this.aim, this.state.me.speeds), hurry = controls.held.has("Tab"), now = performance.now() / 1000;
    const unsent = [...controls.taps.values()].some((first) => first > controls.serial);
    if ((`${action} ${hurry}` === this.sent && !unsent) || now < (this.lastSent ?? 0) + SEND_SECONDS / (this.sent ? 1 : 2)) return;
    this.send({ type: "act", tick: this.state.tick, serial: ++controls.serial, action, hurry, touched: controls.touched() });
    Object.assign(this, { sent: `${action} ${hurry}`, lastSent: now });
    for (const [lesson, done] of Object.entries({ move: action[1], turn: action[2], fire: action[4] })) if (done) this.learned.add(lesson);
  }

  /** Teammates glide from their last place to their present one. */
  players(share) {
    return this.state.team.map(([x, y, yaw, health, alive, flags], index) => {
      const [fromX, fromY, fromYaw] = this.before[index], behind = Math.hypot(x - fromX, y - fromY) < LONGEST_GLIDE ? 1 - share : 0;
      return {
        index, health, flags, side: this.state.side, state: alive ? ALIVE : DEAD, name: this.state.names[index], fieldOfView: DATA.fieldOfView,
        x: x - behind * (x - fromX), y: y - behind * (y - fromY), yaw: ((yaw - behind * shortTurn(yaw - fromYaw)) * Math.PI) / 180,
      };
    });
  }

  /** In the first round, one lesson at a time, until it has been done. */
  hint() {
    const { state } = this, touch = thumbs(), hold = touch ? "Hold the button" : "Hold E";
    if (!this.alive) return `You are dead. Hold ${touch ? "Hurry" : "Tab"} to speed things up.`;
    if (state.absence) return ABSENCES[state.absence];
    if (this.since < 0) return "Get ready…";
    if (state.me.uses.includes(USES.KeyE)) return `${hold} to ${DATA.game !== "defuse" ? "use it" : state.side ? "defuse the bomb" : "plant the bomb"}.`;
    const lessons = {
      move: touch ? "Drag your left thumb to move. You are ringed in white." : "W A S D move you. You are ringed in white.",
      turn: touch ? "Drag your right thumb to look round. You see the lit floor." : "The mouse turns you. You see the lit floor.",
      ...(DATA.game !== "course" && { fire: touch ? "While your right thumb is down, you fire at whoever is in sight." : "Click to fire. Stand still to hit." }),
    };
    this.firstRound ??= state.round;
    if (state.round !== this.firstRound) return "";
    return Object.entries(lessons).find(([lesson]) => !this.learned.has(lesson))?.[1] ?? (state.time < 25 ? aimOf(state.side) : "");
  }

  showStatus() {
    const { state } = this, [, , , health, , flags] = state.team[state.me.index], living = state.team.filter((mate) => mate[4]).length;
    setText("clock", `${state.planted ? "Bomb " : ""}${clock(Math.max(Math.ceil(state.left), 0))}`);
    $("clock").classList.toggle("warning", state.planted);
    setText("count", state.score ? `Score ${state.score.join(" of ")}` : DATA.game === "defuse" ? `${sideName(state.side)} ${living} v ${state.opponents}` : "");
    setText("health", `Health ${Math.ceil(health)}`);
    const work = state.me.work && `${state.side ? "Defusing" : "Planting"} ${state.me.work.toFixed(1)} s`;
    setText("doing", [work, flags & FLASHED && "Flashed", flags & HAS_BOMB && "You have the bomb", state.me.carries.includes("kit") && "Kit", !state.kept && "Not kept"].filter(Boolean).join(" · "));
    $("heat").ariaPressed = this.heat;
  }

  showBanner(changed) {
    const { phase, result, round, side } = this.state;
    $("banner").hidden = phase === "playing";
    if (!changed || phase === "playing") return;
    const verdict = result && result.winner >= 0 && DATA.sides.length > 1 ? (result.winner === side ? "You won. " : "You lost. ") : "";
    setText("headline", result?.words ?? (phase === "paused" ? "Paused" : `Round ${round}`));
    setText("detail", result ? verdict + result.figures : `${DATA.sides.length > 1 ? `You are ${sideName(side)}. ` : ""}${aimOf(side)}`);
    setText("stored", !result ? "" : result.kept ? "This round is stored." : `This round is not stored. ${result.why}`);
    setText("ready", result ? "Next round" : phase === "paused" ? "Go on" : "Start");
    setEnabled("ready", true);
    $("ready").hidden = $("leave").hidden = Boolean(result?.last);
  }

  /** A button for each thing that can be done now. Those that stay are kept, since a thumb may be on one. */
  showGear() {
    const { me, side } = this.state, drawn = Object.keys(DRAWS), names = { ...USE_NAMES, ...(DATA.game === "defuse" && { KeyE: side ? "Defuse" : "Plant" }) };
    const ways = (climb) => this.exits.subarray((me.cell * 3 + climb) * 9, (me.cell * 3 + climb + 1) * 9).join();
    const offered = !this.alive ? [["Tab", "Hurry"]] : [
      ...WEAPONS.map((name, weapon) => [drawn[weapon], name]).filter((_, weapon) => DATA.game !== "course" && (me.weapons >> weapon) & 1),
      ...Object.entries(names).filter(([code]) => me.uses.includes(USES[code])),
      ...[["Space", "Up"], ["KeyX", "Down"]].filter(([code]) => ways(CLIMBS[code]) !== ways(0)),
    ];
    for (const button of [...$("gear").children]) {
      if (offered.some(([code]) => code === button.value)) continue;
      button.onpointerup(); // a button that has gone never learns that the thumb has lifted
      button.remove();
    }
    for (const [order, [code, name]] of offered.entries()) {
      let down = false;
      const release = () => down && (this.controls.held.delete(code), (down = false));
      const button = [...$("gear").children].find(({ value }) => value === code) ?? $("gear").appendChild(element("button", {
        value: code, tabIndex: -1, className: code === "KeyE" ? "main" : "", onpointerup: release, onpointercancel: release, onpointerleave: release,
        onpointerdown: (event) => (event.preventDefault(), this.controls.press(code), (down = true)), oncontextmenu: () => false,
      }, element("kbd", { className: "with-keys" }, code.replace(/Key|Digit/, "")), ` ${name}`));
      Object.assign(button, { ariaPressed: code === drawn[me.weapon] }).style.order = order;
    }
  }
}

let client;
start(async () => (client = new Client(new Sheet(await unpack(DATA.map)), await unpack(DATA.exits))));
