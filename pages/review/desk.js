// Every action names the report that was on show, and nothing moves until the server answers.

// A decision this soon after a new report, or after an ignored decision, was not meant for it.
const SETTLE_MS = 250;
const SEARCH_MS = 700;
const ANSWER_MS = 6000;
const COOKIE_SECONDS = 30 * 24 * 3600;

export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".desk");
  root.desk ??= new Desk(root);
  root.desk.update(data, (action) => setTriggerValue("action", action));
}

class Desk {
  constructor(root) {
    this.root = root;
    this.reading = this.part(".sufo-report");
    this.note = this.part(".desk-note input");
    this.settledAt = 0;
    const onKey = (event) =>
      root.isConnected ? this.onKey(event) : window.removeEventListener("keydown", onKey, true);
    window.addEventListener("keydown", onKey, true);
    for (const button of root.querySelectorAll("[data-do]")) {
      this.onClick(button, () => this[button.dataset.do]());
    }
  }

  update(data, send) {
    this.data = data;
    this.send = send;
    if (data.cookie) {
      const name = encodeURIComponent(data.reviewer);
      document.cookie = `${data.cookie}=${name}; path=/; max-age=${COOKIE_SECONDS}; samesite=strict`;
    }
    Object.assign(this.root.dataset, { desk: data.desk });

    const answered = this.sent !== undefined && data.answer?.attempt === this.sent.attempt;
    const saved = answered && !data.answer.error;
    const showing = JSON.stringify([
      data.task, data.desk, data.reviewer, data.search, data.report?.key, data.report?.label,
    ]);
    if (saved || showing !== this.showing) {
      // An answer may still be on its way; anything else about the old report is over.
      if (!this.saving) this.write(".desk-error", "");
      this.showing = showing;
      this.showReport();
    }
    if (answered) this.finish(data.answer.error, data.answer.conflict);
    if (saved) {
      this.sent = undefined;
      this.note.value = data.answer.note ?? this.note.value;
    }
    if (!this.saving) this.write(".desk-status", data.last ? `Saved. ${data.last.text}` : "");
    this.part('[data-do="undo"]').disabled = !data.last;
    this.part('[data-do="previous"]').disabled = !data.place.previous;
    this.part('[data-do="next"]').disabled = !data.place.next;
    this.write(".desk-place", data.place.words ?? "");
    this.write(".desk-ending", data.ending);
    this.write(".desk-yield", data.yield);
    this.showOtherTasks(data.report?.otherTasks ?? []);
    // These may change under a report that stays: in another tab, or by another reviewer.
    this.write(".desk-earlier", data.report?.earlier ?? "");
    const others = (data.report?.others ?? []).map(({ name, answer, note }) =>
      element("p", element("b", name), `: ${answer}`, element("i", note && ` “${note}”`)),
    );
    this.part(".desk-others").replaceChildren(...others);
  }

  showReport() {
    const { report } = this.data;
    this.settledAt = performance.now() + SETTLE_MS;
    this.step = report ? "judge" : "end";
    this.reading.innerHTML = report?.html ?? ""; // Escaped by marked_report.
    if (!report) return;
    for (const field of ["id", "description", "noun", "label", "reason", "unread", "precedence"]) {
      this.write(`.desk-${field}`, report[field]);
    }
    this.note.value = report.note;
    this.part(".sufo-legend").innerHTML = report.legend; // Our own words.
    this.fillSimilar(report.similar);
    this.fill(".desk-categories", report.categories, ({ code }) => this.judge(code));
    this.fill(".desk-corrections", report.corrections, ({ value }) => this.correct(value));
    this.hits = [...this.reading.querySelectorAll("mark")];
    this.hit = -1;
    this.reading.scrollTop = 0;
    this.write(".desk-hits", "Nothing is marked");
    this.part('[data-do="nextHit"]').disabled = !this.hits.length;
    this.nextHit();
    // Taken from a note or a search just begun, the focus would turn its letters into commands.
    if (![this.note, searchBox()].includes(document.activeElement)) {
      this.reading.focus({ preventScroll: true });
    }
  }

  fillSimilar(similar) {
    const cards = similar.map(({ report_id: id, label, snippet }) =>
      element("p", element("b", `Label ${label}`), ` · ${id}`, element("br"), snippet),
    );
    this.part(".desk-similar").replaceChildren(...cards);
    const labels = similar.map(({ label }) => label).join(", ");
    this.write('[data-do="showSimilar"] span', `Most alike: ${labels}`);
    this.part('[data-do="showSimilar"]').hidden = !similar.length;
  }

  showSimilar() {
    this.root.dataset.similar = this.root.dataset.similar !== "true";
  }

  showOtherTasks(tasks) {
    const buttons = tasks.map((task, index) => {
      const button = element("button", index ? "" : element("kbd", "T"), `Also flagged: ${task}`);
      this.onClick(button, () => this.switchTask(task));
      return button;
    });
    this.part(".desk-tasks").replaceChildren(...buttons);
  }

  switchTask(task = this.data.report.otherTasks[0]) {
    if (task) this.go(this.data.report.key, { toTask: task });
  }

  onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const leavesText = [this.note, searchBox()].includes(event.target) && event.key === "Enter";
    if (leavesText || (event.key === "Escape" && event.target.matches?.("input"))) {
      // A search brings another report, for which a key typed ahead was not meant.
      if (event.target !== this.note) this.settledAt = performance.now() + SEARCH_MS;
      event.target.blur();
      this.reading.focus();
      return;
    }
    if (event.target.closest?.("input, textarea, [role=listbox], [role=dialog]")) return;
    const act = this.actionFor(keyOf(event), event.shiftKey);
    const pressesButton = ["Enter", " "].includes(event.key) && event.target.closest?.("button");
    if (!act && !(pressesButton && event.repeat)) return;
    event.preventDefault();
    event.stopPropagation();
    if (!event.repeat) act();
  }

  actionFor(key, shifted) {
    const anywhere = {
      U: () => this.undo(),
      ARROWLEFT: () => this.previous(),
      ARROWRIGHT: () => this.next(),
      "/": () => searchBox().select(),
    };
    if (this.step === "end") return anywhere[key];
    const correcting = this.step === "correct";
    const choices = correcting ? this.data.report.corrections : this.data.report.categories;
    const choice = choices.find((choice) => choice.key === key);
    if (choice) return () => (correcting ? this.correct(choice.value) : this.judge(choice.code));
    return {
      ESCAPE: () => this.cancel(),
      S: () => this.skip(),
      ...anywhere,
      M: () => this.showSimilar(),
      T: () => this.switchTask(),
      N: () => this.note.focus(),
      F: () => this.nextHit(shifted ? -1 : 1),
    }[key];
  }

  judge(category) {
    if (this.tooSoon()) return;
    if (category === this.data.wrongLabel) this.step = "correct";
    else this.decide({ kind: "verdict", category });
  }

  correct(corrected) {
    if (!this.saving) this.decide({ kind: "verdict", category: this.data.wrongLabel, corrected });
  }

  cancel() {
    if (!this.saving) this.step = "judge";
  }

  skip() {
    if (this.data.desk === "adjudication") this.next();
    else if (!this.tooSoon()) this.decide({ kind: "skip" });
  }

  previous() {
    this.go(this.data.place.previous);
  }

  next() {
    this.go(this.data.place.next);
  }

  go(to, more = {}) {
    if (!to || this.saving) return;
    const hasNewNote = this.data.report && this.note.value !== this.data.report.note;
    if (hasNewNote) this.write(".desk-status", "Answer or skip first, to keep your note.");
    else this.submit({ kind: "go", to, ...more });
  }

  undo() {
    const { last } = this.data;
    if (last && !this.saving) this.submit({ kind: "undo", undoes: last.id, task: last.task });
  }

  tooSoon() {
    const now = performance.now();
    if (!this.saving && now >= this.settledAt) return false;
    // Waiting anew keeps the 4 of an ignored "1, 4" from becoming a verdict of its own.
    this.settledAt = now + SETTLE_MS;
    if (!this.saving) this.write(".desk-status", "That key came too soon, and was ignored.");
    return true;
  }

  decide(decision) {
    const { key, label, replaces } = this.data.report;
    const action = { ...decision, report: key, label, note: this.note.value };
    this.submit(action, { replaces, then: this.data.place.then });
  }

  submit(action, context = {}) {
    const { task, desk, reviewer } = this.data;
    const content = JSON.stringify([task, desk, reviewer, action]);
    // A retry keeps its id, in case the first try was saved and only its answer was lost.
    const id = this.sent?.content === content ? this.sent.id : crypto.randomUUID();
    this.sent = { content, id, attempt: crypto.randomUUID() };
    this.saving = true;
    this.write(".desk-status", action.kind === "go" ? "" : "Saving…");
    this.timer = setTimeout(() => this.finish("SUFO does not answer. Is it running?"), ANSWER_MS);
    this.send({ task, ...action, ...context, desk, reviewer, id, attempt: this.sent.attempt });
  }

  finish(error, isConflict) {
    clearTimeout(this.timer);
    this.saving = false;
    this.write(".desk-status", "");
    const advice = isConflict ? "replace that, or → to leave it" : "retry";
    this.write(".desk-error", error && `Not saved. ${error} Press the key again to ${advice}.`);
  }

  nextHit(direction = 1) {
    if (!this.hits.length) return;
    this.hits[this.hit]?.classList.remove("current");
    this.hit = (this.hit + direction + this.hits.length) % this.hits.length;
    const mark = this.hits[this.hit];
    mark.classList.add("current");
    this.write(".desk-hits", `${this.hit + 1} of ${this.hits.length}`);
    const below = mark.offsetTop - this.reading.scrollTop;
    if (below < 0 || below > 0.75 * this.reading.clientHeight) {
      this.reading.scrollTop = mark.offsetTop - this.reading.clientHeight / 3;
    }
  }

  fill(selector, choices, choose) {
    const buttons = choices.map((choice) => {
      const words = element("span", choice.name, element("small", choice.meaning ?? ""));
      const button = element("button", element("kbd", choice.key), words);
      if (choice.hinted) {
        button.append(Object.assign(element("i", "likely?"), { className: "hint" }));
      }
      this.onClick(button, () => choose(choice));
      return button;
    });
    this.part(selector).replaceChildren(...buttons);
  }

  onClick(button, act) {
    button.onclick = (event) => {
      // The second click of a double click would fall on whatever has taken the button's place.
      if (event.detail <= 1 || button.dataset.do === "nextHit") act();
    };
  }

  part(selector) {
    return this.root.querySelector(selector);
  }

  write(selector, text) {
    this.part(selector).textContent = text;
  }

  get step() {
    return this.root.dataset.step;
  }

  set step(name) {
    this.root.dataset.step = name;
  }

  get saving() {
    return this.root.dataset.saving === "true";
  }

  set saving(value) {
    this.root.dataset.saving = value;
  }
}

// Digits go by the key's place, so that the keypad and AZERTY's top row work too.
function keyOf(event) {
  if (event.key === "/") return "/"; // Which some keyboards have above the 7.
  return /^(?:Digit|Numpad)(\d)$/.exec(event.code)?.[1] ?? event.key.toUpperCase();
}

function searchBox() {
  return document.querySelector(".st-key-search input");
}

function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}
