// Every action names the report that was on show, and nothing moves until the server answers.

// A decision this soon after a new report, or after an ignored decision, was not meant for it.
const SETTLE_MS = 250;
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
    const { name, value } = data.cookie;
    document.cookie =
      `${name}=${encodeURIComponent(value)}; path=/; max-age=${COOKIE_SECONDS}; samesite=strict`;

    const answered = this.sent !== undefined && data.answer?.attempt === this.sent.attempt;
    const saved = answered && !data.answer.error;
    const showing = JSON.stringify([data.task, data.report?.key, data.report?.label]);
    if (saved || showing !== this.showing) {
      // An answer may still be on its way; anything else about the old report is over.
      if (!this.saving) this.write(".desk-error", "");
      this.showing = showing;
      this.showReport();
    }
    if (answered) this.finish(data.answer.error);
    if (saved) {
      this.sent = undefined;
      this.note.value = data.answer.note ?? this.note.value;
    }
    if (!this.saving) this.write(".desk-status", data.last ? `Saved. ${data.last.text}` : "");
    this.part('[data-do="undo"]').disabled = !data.last;
  }

  showReport() {
    const { report, categories, ending } = this.data;
    this.settledAt = performance.now() + SETTLE_MS;
    this.step = report ? "judge" : "end";
    this.write(".desk-ending", ending);
    this.reading.innerHTML = report?.html ?? ""; // Escaped by marked_report.
    if (!report) return;
    for (const field of ["id", "description", "label", "reason", "earlier"]) {
      this.write(`.desk-${field}`, report[field]);
    }
    this.note.value = report.note;
    this.fill(".desk-categories", categories, ({ code }) => this.judge(code));
    this.fill(".desk-corrections", report.corrections, ({ value }) => this.correct(value));
    this.hits = [...this.reading.querySelectorAll("mark")];
    this.hit = -1;
    this.reading.scrollTop = 0;
    this.write(".desk-hits", "No search word found");
    this.part('[data-do="nextHit"]').disabled = !this.hits.length;
    this.nextHit();
    // Taken from a note just begun, the focus would turn its letters into commands.
    if (document.activeElement !== this.note) this.reading.focus({ preventScroll: true });
  }

  onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (event.target === this.note && ["Enter", "Escape"].includes(event.key)) {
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
    if (this.step === "end") return key === "U" ? () => this.undo() : undefined;
    const correcting = this.step === "correct";
    const choices = correcting ? this.data.report.corrections : this.data.categories;
    const choice = choices.find((choice) => choice.key === key);
    if (choice) return () => (correcting ? this.correct(choice.value) : this.judge(choice.code));
    return {
      ESCAPE: () => this.cancel(),
      S: () => this.skip(),
      U: () => this.undo(),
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
    if (!this.tooSoon()) this.decide({ kind: "skip" });
  }

  undo() {
    if (this.data.last && !this.saving) this.submit({ kind: "undo", undoes: this.data.last.id });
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
    const { key, label } = this.data.report;
    this.submit({ ...decision, report: key, label, note: this.note.value });
  }

  submit(action) {
    const content = JSON.stringify([this.data.task, action]);
    // A retry keeps its id, in case the first try was saved and only its answer was lost.
    const id = this.sent?.content === content ? this.sent.id : crypto.randomUUID();
    this.sent = { content, id, attempt: crypto.randomUUID() };
    this.saving = true;
    this.write(".desk-status", "Saving…");
    this.timer = setTimeout(() => this.finish("SUFO does not answer. Is it running?"), ANSWER_MS);
    this.send({ ...action, task: this.data.task, id, attempt: this.sent.attempt });
  }

  finish(error) {
    clearTimeout(this.timer);
    this.saving = false;
    this.write(".desk-status", "");
    this.write(".desk-error", error && `Not saved. ${error} Press the key again to retry.`);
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
  return /^(?:Digit|Numpad)(\d)$/.exec(event.code)?.[1] ?? event.key.toUpperCase();
}

function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}
