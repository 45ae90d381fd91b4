// What both studies share: the start page, the stored progress, the file to send back, and playback.
"use strict";

const STORAGE_KEY = `fogstrike-study-${DATA.study}`;
const EXPERIENCE = { "years-game": "years_game", "years-shooters": "years_shooters" };
const RETRY_SECONDS = 3, WAIT_SECONDS = 10;

const randomBelow = (limit) => crypto.getRandomValues(new Uint32Array(1))[0] % limit;

function newProgress() {
  const order = DATA.tasks.map((_, index) => index);
  for (let last = order.length - 1; last > 0; last--) {
    const other = randomBelow(last + 1);
    [order[last], order[other]] = [order[other], order[last]];
  }
  const participant = Array.from({ length: 16 }, () => randomBelow(16).toString(16)).join("");
  return { participant, order, experience: {}, finished: {}, begun: {} };
}

function loadProgress() {
  try {
    return JSON.parse(localStorage.getItem(STORAGE_KEY)) ?? newProgress();
  } catch {
    return newProgress();
  }
}

/** Why the server has not taken `body`; or nothing, if it has. */
async function postAnswers(body) {
  try {
    const reply = await fetch(location.pathname, { method: "POST", body, signal: AbortSignal.timeout(WAIT_SECONDS * 1000) });
    if (reply.ok) return "";
    if (reply.status === 403) return "The server no longer knows this link.";
    if (reply.headers.get("Content-Type")?.startsWith("text/plain")) return await reply.text();
  } catch {}
  return "The server cannot be reached.";
}

/**
 * Runs a study. A subclass has `open()`, which starts the loaded `task`; `show()`, which draws the
 * present `time`; `limit`, the latest time that may be watched; `play()`; `confirm()`; and `keys`.
 */
class Study {
  constructor(sheet) {
    Object.assign(this, { sheet, progress: loadProgress(), task: null, time: 0, playing: false, practised: 0 });
    this.board = new Board($("board"), sheet);
    document.querySelectorAll("[data-study]").forEach((part) => (part.hidden = part.dataset.study !== DATA.kind));
    setText("title", document.title);
    setText("note", DATA.note);
    $("by-server").hidden = !($("by-file").hidden = Boolean(DATA.collects));
    this.connect();
    this.send();
    this.save();
    this.showHome();
    animate((seconds) => this.task && this.playing && this.seek(this.time + seconds * Number($("speed").value), true));
  }

  connect() {
    const play = () => this.play();
    const confirm = () => !$("confirm").disabled && this.confirm();
    $("about").onsubmit = (event) => {
      event.preventDefault();
      for (const [id, key] of Object.entries(EXPERIENCE)) this.progress.experience[key] = Number($(id).value);
      this.save();
      this.start(false);
    };
    const clicks = {
      play, confirm, practise: () => this.start(true), leave: () => this.showHome(), download: () => this.download(), rescue: () => this.download(), forget: () => this.forget(),
      "zoom-in": () => this.board.zoom(1.4), "zoom-out": () => this.board.zoom(1 / 1.4), fit: () => this.board.fit(),
    };
    for (const [id, action] of Object.entries(clicks)) $(id).onclick = action;
    $("scrub").oninput = () => this.seek(scrubbedTime());
    $("speed").onchange = () => $("speed").matches(".by-key") || $("speed").blur();
    bindKeys({
      " ": play, Enter: confirm, ArrowLeft: () => this.step(-1), ArrowRight: () => this.step(1),
      "+": clicks["zoom-in"], "=": clicks["zoom-in"], "-": clicks["zoom-out"], ...this.keys,
    }, () => this.task);
    // A second tab would otherwise keep its own past, and could overwrite confirmed answers with it.
    addEventListener("storage", (event) => {
      if (event.key !== STORAGE_KEY) return;
      this.progress = loadProgress();
      this.showHome();
    });
  }

  save() {
    try {
      localStorage.setItem(STORAGE_KEY, JSON.stringify(this.progress));
    } catch {
      $("unsaved").hidden = false;
    }
  }

  get done() {
    return Object.keys(this.progress.finished).length;
  }

  showHome() {
    const { done } = this, total = DATA.tasks.length, begun = done + Object.keys(this.progress.begun).length > 0;
    this.task = null;
    $("home").hidden = false;
    $("task").hidden = true;
    for (const [id, key] of Object.entries(EXPERIENCE)) Object.assign($(id), { value: this.progress.experience[key] ?? $(id).value, disabled: begun });
    const thanks = done === total ? ` Thank you.${DATA.collects ? "" : " Please download your answers and send the file back."}` : "";
    setText("progress", `You have finished ${done} of ${total}.${thanks}`);
    setText("begin", begun ? "Continue" : "Start");
    $("begin").hidden = done === total;
    $("practise").hidden = !DATA.practice.length;
    $("download").disabled = !done;
    $("download").classList.toggle("main", done === total && !DATA.collects);
    $("forget").hidden = !begun;
  }

  async start(practice) {
    const index = practice ? this.practised++ % DATA.practice.length : this.progress.order.find((each) => !(each in this.progress.finished));
    if (index === undefined) return this.showHome();
    this.task = null;
    const task = await unpack((practice ? DATA.practice : DATA.tasks)[index]);
    Object.assign(this, { task, index, practice });
    $("home").hidden = true;
    $("task").hidden = false;
    document.activeElement.blur();
    $("scrub").max = task.duration;
    setText("heading", practice ? "Practice: nothing is recorded" : `${document.title} · ${this.done + 1} of ${DATA.tasks.length}`);
    this.open();
  }

  /** Records the open task as finished, with what goes into the participant's file. */
  finish(answer) {
    this.progress.finished[this.index] = answer;
    delete this.progress.begun[this.index];
    this.save();
    this.send();
  }

  get file() {
    const { participant, experience, finished } = this.progress;
    return JSON.stringify({ ...DATA.header, study: DATA.study, participant, experience, answers: Object.values(finished) });
  }

  /** On a server, hands in all the answers so far, one request at a time, until they have arrived. */
  send() {
    if (!DATA.collects) return;
    const post = async () => {
      clearTimeout(this.retry);
      const cause = this.done ? await postAnswers(this.file) : "";
      $("trouble").hidden = !cause;
      setText("unsent", cause && `Your answers have not arrived. ${cause} Keep this page open, and it goes on trying; or download them and send the file.`);
      if (cause) this.retry = setTimeout(() => this.send(), RETRY_SECONDS * 1000);
    };
    this.sending = this.sending?.then(post) ?? post();
  }

  step(direction) {
    this.seek(this.time + direction * 0.5);
  }

  seek(time, playing = false) {
    if (!this.task) return;
    this.time = clamp(time, 0, this.limit);
    this.playing = playing && this.time < this.limit;
    $("scrub").value = this.time;
    setText("play", this.playing ? "Pause" : "Play");
    setText("time", clock(this.time));
    this.show();
  }

  download() {
    const href = URL.createObjectURL(new Blob([this.file], { type: "application/json" }));
    element("a", { href, download: `${DATA.kind}-${this.progress.participant}.json` }).click();
  }

  forget() {
    if (!window.confirm("Erase all your answers from this browser? Do this only to let someone else take part.")) return;
    this.progress = newProgress();
    this.save();
    $("about").reset();
    this.showHome();
  }
}
