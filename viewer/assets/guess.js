// Guess where they are (Hladky, 6.2): the round stops at each question until every hidden opponent is marked.
"use strict";

const PICK_PIXELS = 6;

class GuessStudy extends Study {
  constructor(sheet) {
    super(sheet);
    this.board.onClick = (point, event) => this.mark(point, event.shiftKey);
    $("clear").onclick = () => this.setMarks([]);
    $("repeat").onclick = () => this.setMarks(this.guesses.findLast((cells) => cells.length).slice(0, this.question.hidden));
    $("truth").onclick = () => {
      this.truth = !this.truth;
      this.seek(this.time, this.playing);
    };
    $("bridges").hidden = sheet.square.every((square, cell) => sheet.shown[square] === cell);
  }

  open() {
    this.guesses = this.practice ? [] : (this.progress.begun[this.index] ?? []);
    this.truth = false;
    $("truth").hidden = !this.practice;
    const resumed = this.task.questions[this.guesses.length - 1]?.time ?? 0;
    this.advance(resumed);
  }

  get question() {
    return this.task.questions[this.guesses.length];
  }

  get limit() {
    return this.question?.time ?? this.task.questions.at(-1).time;
  }

  get asking() {
    return Boolean(this.task && this.question) && this.time >= this.limit - EPSILON;
  }

  /** Plays on to the next question that has someone to mark. */
  advance(from) {
    while (this.question?.hidden === 0) this.guesses.push([]);
    this.marks = [];
    if (!this.practice && !this.question) {
      const { round, questions, knowledge } = this.task;
      const guesses = questions.map(({ time }, index) => ({ time, cells: this.guesses[index] }));
      this.finish({ round, side: knowledge.side, guesses });
    } else if (!this.practice) {
      this.progress.begun[this.index] = this.guesses;
      this.save();
    }
    this.seek(from, true);
  }

  confirm() {
    if (!this.question) return this.showHome();
    this.guesses.push(this.marks);
    this.advance(this.time);
  }

  mark(point, other) {
    if (!this.asking) return;
    const pixels = (cell) => Math.hypot(this.sheet.centre(cell).x - point.x, this.sheet.centre(cell).y - point.y) * this.board.scale;
    const picked = this.marks.findIndex((cell) => pixels(cell) < PICK_PIXELS), cell = this.sheet.cellAt(point, other);
    if (picked >= 0) this.setMarks(this.marks.toSpliced(picked, 1));
    else if (cell >= 0 && this.marks.length < this.question.hidden) this.setMarks([...this.marks, cell]);
  }

  setMarks(marks) {
    this.marks = marks;
    this.show();
  }

  show() {
    const { task, time, asking, question } = this, { clip, knowledge, questions } = task;
    const scene = teamScene(clip, knowledge, time, this.truth);
    const latest = questions.findLastIndex((each, index) => each.time <= time + EPSILON && index < this.guesses.length);
    const add = (kind, cells) => cells.forEach((cell) => scene.marks.push({ kind, ...this.sheet.centre(cell) }));
    add("locked", this.guesses[latest] ?? []);
    if (asking) add("prediction", this.marks);
    this.board.draw(scene);

    const left = asking ? question.hidden - this.marks.length : 0;
    let prompt = this.playing ? "Watch…" : "You are looking back. Play on to the next question.";
    if (asking) prompt = left ? `Mark ${left} ${this.marks.length ? "more " : ""}hidden opponent${left > 1 ? "s" : ""}.` : "All marked. Confirm to go on.";
    if (!question) prompt = "This round is finished.";
    setText("prompt", prompt);
    setText("confirm", question ? "Confirm" : "Done");
    $("confirm").disabled = Boolean(question) && (!asking || left > 0);
    $("clear").disabled = !asking || !this.marks.length;
    $("repeat").disabled = !asking || !this.guesses.some((cells) => cells.length);
    $("truth").ariaPressed = this.truth;
    $("board").classList.toggle("marking", asking);
    const friends = scene.players.filter((player) => player.state !== DEAD && !player.ghost).length;
    setText("alive", `You are ${task.team}: ${friends} alive against ${knowledge.opponents[stepAt(knowledge, time)]}.`);
    showFeed(knowledge.notices, time);
    // The slider ends at the present, since its length would tell how long the round lasts.
    Object.assign($("scrub"), { max: this.limit, value: time });
  }
}

start(async () => (window.study = new GuessStudy(new Sheet(await unpack(DATA.map)))));
