// Spot the bot: line-ups (Kronis et al., 4.2) and blind clips.
"use strict";

const PICK_PIXELS = 24;

class SpotStudy extends Study {
  constructor(sheet) {
    super(sheet);
    document.querySelectorAll("[data-kind]").forEach((line) => (line.hidden = !DATA.taskKinds.includes(line.dataset.kind)));
    this.board.onClick = (point) => {
      if (this.task?.kind !== "lineup") return;
      const pixels = playersAt(this.task.clip, this.time).map(({ x, y }) => Math.hypot(x - point.x, y - point.y) * this.board.scale);
      if (Math.min(...pixels) < PICK_PIXELS) this.choose(pixels.indexOf(Math.min(...pixels)));
    };
  }

  open() {
    const { kind, clip } = this.task;
    this.labels = kind === "lineup" ? clip.side.map((_, index) => String(index + 1)) : ["People", "Bots"];
    if (kind === "lineup") clip.names = this.labels;
    Object.assign(this, { choice: null, watched: 0, revealed: false });
    $("options").replaceChildren(...this.labels.map((label, index) => element("button", { className: "answer", onclick: () => this.choose(index) }, label)));
    this.board.fit();
    this.seek(0, true);
  }

  get limit() {
    return this.task.duration;
  }

  get keys() {
    return Object.fromEntries([..."1234567890"].map((digit, index) => [digit, () => index < this.labels.length && this.choose(index)]));
  }

  play() {
    this.seek(this.time >= this.limit ? 0 : this.time, !this.playing);
  }

  /** The slider and the arrows reach only as far as has been watched. */
  seek(time, playing = false) {
    if (playing) this.watched = Math.max(this.watched, time);
    super.seek(Math.min(time, this.watched), playing);
  }

  choose(index) {
    if (!this.revealed) this.choice = index;
    this.show();
  }

  confirm() {
    if (!this.task) return;
    if (this.revealed) return this.practised % DATA.practice.length ? this.start(true) : this.showHome();
    if (this.practice) {
      this.revealed = true;
      return this.show();
    }
    this.finish({ task: this.index, choice: this.choice });
    this.start(false);
  }

  show() {
    const { task, choice, revealed } = this, lineup = task.kind === "lineup", watched = this.watched >= task.duration;
    const players = playersAt(task.clip, this.time);
    this.board.draw({ players, marks: [], names: true, deadNames: true, chosen: lineup ? (revealed ? task.answer : choice) : null });
    let prompt = `${lineup ? "Which player is the bot?" : "People or bots?"}${watched ? "" : " Watch to the end first."}`;
    if (revealed) {
      const truth = lineup ? `The bot was player ${this.labels[task.answer]}.` : `These were ${this.labels[task.answer].toLowerCase()}.`;
      prompt = `${choice === task.answer ? "Right." : "Wrong."} ${truth}`;
    }
    setText("prompt", prompt);
    setText("confirm", revealed ? "Next" : "Confirm");
    setText("time", `${clock(this.time)} / ${clock(task.duration)}`);
    if (this.time >= this.limit) setText("play", "Replay");
    setEnabled("confirm", choice !== null && watched);
    [...$("options").children].forEach((button, index) => (button.ariaPressed = index === choice));
  }
}

start(async () => (window.study = new SpotStudy(new Sheet(await unpack(DATA.map)))));
