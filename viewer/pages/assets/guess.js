// Guess where they are (Hladky, 6.2): the round stops at each question until every hidden opponent is marked.
"use strict";

const PICK_PIXELS = 12, LONG_STRIDE = 5;
// All that a round could show: a legend of just what this one holds would foretell it.
const SYMBOLS = ["player", "flashed", "lit", "sighting", "trace", "death", "guess", "locked", "cursor", "bomb", "planted", "smoke", "fire"];
const SOUND_SYMBOLS = ["sound", "hit"];

class GuessStudy extends Study {
  constructor(sheet) {
    super(sheet);
    this.board.onClick = (point, event) => this.mark(point, event.shiftKey);
    $("clear").onclick = () => this.setMarks([]);
    $("undo").onclick = () => this.setMarks(this.marks.slice(0, -1));
    $("repeat").onclick = () => this.setMarks(this.asBefore);
    $("board").tabIndex = 0;
    $("truth").onclick = () => {
      this.truth = !this.truth;
      this.seek(this.time, this.playing);
    };
    $("bridges").hidden = sheet.square.every((square, cell) => sheet.shown[square] === cell);
  }

  open() {
    this.guesses = this.practice ? [] : (this.progress.begun[this.index] ?? []);
    Object.assign(this, { truth: false, cursor: null });
    const { side, rival } = this.task.knowledge;
    showLegend([...SYMBOLS, ...(DATA.header.senses === "all" ? SOUND_SYMBOLS : []), ...(this.practice ? ["ghost"] : [])], side, rival);
    setText("cursor-place", "");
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

  get asBefore() {
    return (this.guesses.findLast((cells) => cells.length) ?? []).slice(0, this.question.hidden);
  }

  get keys() {
    const move = (dx, dy) => (event) => this.moveCursor(dx, dy, event.shiftKey ? LONG_STRIDE : 1);
    const mark = (event) => (this.cursor ? this.mark(this.cursor, event.shiftKey) : this.moveCursor(0, 0, 0));
    // Once Tab has reached the map, the arrows and Space are the cursor's.
    const onMap = (action, otherwise) => (event) => (this.asking && $("board").matches(".by-key") ? action(event) : otherwise?.());
    return {
      w: move(0, -1), a: move(-1, 0), s: move(0, 1), d: move(1, 0), m: mark, b: () => $("repeat").click(), Backspace: () => $("undo").click(),
      ArrowUp: move(0, -1), ArrowDown: move(0, 1), ArrowLeft: onMap(move(-1, 0), () => this.step(-1)), ArrowRight: onMap(move(1, 0), () => this.step(1)),
      " ": onMap(mark, () => this.play()),
    };
  }

  /** At a question there is nothing further to play. */
  play() {
    this.seek(this.time, !this.playing);
  }

  moveCursor(dx, dy, squares) {
    if (!this.asking) return;
    const { sheet, board } = this, { x, y } = this.cursor ?? { x: Math.floor(board.camera.x) + 0.5, y: Math.floor(board.camera.y) + 0.5 };
    this.cursor = { x: clamp(x + dx * squares, 0.5, sheet.width - 0.5), y: clamp(y + dy * squares, 0.5, sheet.height - 0.5) };
    const cell = sheet.cellAt(this.cursor);
    setText("cursor-place", `The cursor is ${cell < 0 ? "off the floor" : `at ${sheet.placeNames[sheet.place[cell]]}`}.`);
    board.reveal(this.cursor);
    this.show();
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

  /** Adds a mark, even where there is one. Once all are placed, takes back the one at the point. */
  mark(point, other) {
    if (!this.asking) return;
    if (this.marks.length < this.question.hidden) {
      const cell = this.sheet.cellAt(point, other);
      if (cell >= 0) this.setMarks([...this.marks, cell]);
      return;
    }
    const pixels = this.marks.map((cell) => this.sheet.centre(cell)).map(({ x, y }) => Math.hypot(x - point.x, y - point.y) * this.board.scale);
    if (Math.min(...pixels) < PICK_PIXELS) this.setMarks(this.marks.toSpliced(pixels.lastIndexOf(Math.min(...pixels)), 1));
  }

  setMarks(marks) {
    this.marks = marks;
    this.show();
  }

  /** One symbol for each square that holds any of the cells, with their count. */
  stacked(kind, cells) {
    const squares = cells.map((cell) => this.sheet.square[cell]);
    return [...new Set(squares)].map((square) => (
      { kind, count: squares.filter((each) => each === square).length, ...this.sheet.centre(cells[squares.indexOf(square)]) }));
  }

  show() {
    const { task, time, asking, question } = this, { clip, knowledge, questions } = task;
    const scene = teamScene(clip, knowledge, time, this.truth);
    const latest = questions.findLastIndex((each, index) => each.time <= time + EPSILON && index < this.guesses.length);
    scene.marks.push(...this.stacked("locked", this.guesses[latest] ?? []));
    if (asking) scene.overlay = [...this.stacked("guess", this.marks), ...(this.cursor ? [{ kind: "cursor", ...this.cursor }] : [])];
    this.board.draw(scene);

    const left = asking ? question.hidden - this.marks.length : 0;
    let prompt = this.playing ? "Watch…" : "You are looking back. Play on to the next question.";
    if (asking) prompt = left ? `Mark ${left} ${this.marks.length ? "more " : ""}hidden opponent${left > 1 ? "s" : ""}.` : "All marked. Confirm to go on.";
    if (!question) prompt = "This round is finished.";
    setText("prompt", prompt);
    setText("confirm", question ? "Confirm" : "Done");
    setEnabled("confirm", !question || (asking && !left));
    for (const id of ["undo", "clear"]) setEnabled(id, asking && this.marks.length);
    setEnabled("repeat", asking && this.asBefore.length && String(this.asBefore) !== String(this.marks));
    setEnabled("play", time < this.limit);
    const answered = this.guesses.filter((cells) => cells.length).length;
    setText("asked-text", question ? `Question ${answered + 1} of at most ${DATA.mostQuestions}` : `Questions answered: ${answered}`);
    Object.assign($("asked"), { max: DATA.mostQuestions, value: question ? answered : DATA.mostQuestions });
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
