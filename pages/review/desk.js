// Every action names the report that was on show, and nothing moves until the server answers.

// A decision this soon after a new report, or after an ignored decision, was not meant for it.
const SETTLE_MS = 250;
const DOUBLE_TAP_MS = 500;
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
    this.reading = new Reading(this.part(".sufo-report"), this.part(".desk-hits"));
    this.notes = new Notes(this.part(".desk-note input"));
    this.labels = new Labels(this.part(".desk-find input"), this.part(".desk-corrections"), (value) =>
      this.correct(value),
    );
    this.dialog = new Dialog(this.part("dialog"));
    this.settledAt = 0;
    const onKey = (event) =>
      root.isConnected ? this.onKey(event) : window.removeEventListener("keydown", onKey, true);
    window.addEventListener("keydown", onKey, true);
    for (const own of root.querySelectorAll("[data-do]")) onClick(own, () => this[own.dataset.do]());
  }

  update(data, send) {
    Object.assign(this, { data, send });
    if (data.cookie) {
      const name = encodeURIComponent(data.reviewer);
      document.cookie = `${data.cookie}=${name}; path=/; max-age=${COOKIE_SECONDS}; samesite=strict`;
    }
    this.root.dataset.desk = data.desk;

    const answered = this.sent !== undefined && data.answer?.attempt === this.sent.attempt;
    const done = answered && !data.answer.error ? this.sent : undefined;
    if (done?.decides) this.notes.forget(done.place);
    const showing = JSON.stringify([this.place, data.search, data.report?.label]);
    if (done?.decides || showing !== this.showing) {
      // An answer may still be on its way; anything else about the old report is over.
      if (!this.saving) for (const part of [".desk-error", ".desk-status"]) this.write(part, "");
      this.showing = showing;
      this.showReport();
    }
    if (answered) this.finish(data.answer.error, data.answer.conflict);
    if (done) this.acknowledge(done);
    this.showSurroundings();
  }

  acknowledge({ kind, undone }) {
    const { answer, last, verdicts } = this.data;
    this.sent = undefined;
    if (kind === "undo") {
      if (answer.note && !this.notes.isUnsaved) this.notes.keep(answer.note);
      this.write(".desk-status", `Took back ${undone}`);
    } else if (kind === "list") {
      this.dialog.showVerdicts(verdicts, (key) => this.go(key));
    } else if (kind === "verdict" || kind === "skip") {
      this.write(".desk-status", `Saved. ${last?.text ?? ""}`);
    }
  }

  // All that may change under a report that stays: in another tab, or by another reviewer.
  showSurroundings() {
    const { last, place, report, found, welcome } = this.data;
    const isSaid = last && this.part(".desk-status").textContent === `Saved. ${last.text}`;
    this.write(".desk-undoes", last && !isSaid ? `Undo would take back ${last.text}` : "");
    this.part('[data-do="undo"]').disabled = !last;
    this.part('[data-do="previous"]').disabled = !place.previous;
    this.part('[data-do="next"]').disabled = !place.next;
    this.write(".desk-place", place.words ?? "");
    this.write(".desk-ending", this.data.ending);
    this.write(".desk-outlook", this.data.outlook);
    this.write(".desk-earlier", report?.earlier ?? "");
    this.fill(".desk-tasks", report?.otherTasks ?? [], (task, index) =>
      button(index ? "" : "T", `Also flagged: ${task}`, () => this.switchTask(task)),
    );
    this.fill(".desk-others", report?.others ?? [], ({ name, answer, note }) =>
      element("p", element("b", name), `: ${answer}`, element("i", note && ` “${note}”`)),
    );
    const unsaved = this.notes.waiting.map((id) => `Your note on ${id} waits for an answer there.`);
    const words = [found?.words, welcome, ...unsaved].filter(Boolean).join(" ");
    const others = (found?.elsewhere ?? []).map(([toTask, count]) =>
      button("", `${count} more in ${toTask}`, () => this.submit({ kind: "go", to: "", toTask })),
    );
    const back = found ? [button("Esc", "Back to your queue", () => this.cancel())] : [];
    this.part(".desk-banner").replaceChildren(...(words ? [element("span", words), ...others, ...back] : []));
  }

  showReport() {
    const { report } = this.data;
    this.settledAt = performance.now() + SETTLE_MS;
    this.step = report ? "judge" : "end";
    this.notes.show(this.place, report?.id, report?.note ?? "");
    for (const field of ["id", "description", "noun", "label", "reason", "unread"]) {
      this.write(`.desk-${field}`, report?.[field] ?? "");
    }
    this.reading.show(report?.html ?? "");
    if (!report) return;
    this.part(".sufo-legend").innerHTML = report.legend; // Our own words.
    this.fill(".desk-similar", report.similar, ({ report_id: id, label, snippet }) =>
      element("p", element("b", `Labeled ${label}`), ` · ${id}`, element("br"), snippet),
    );
    const labels = [...new Set(report.similar.map(({ label }) => label))].join(" or ");
    this.write('[data-do="showSimilar"] span', `Similar reports are labeled ${labels}`);
    this.part('[data-do="showSimilar"]').hidden = !report.similar.length;
    this.fill(".desk-categories", report.categories, ({ key, name, meaning, code, hinted }) => {
      const own = button(key, element("span", name, element("small", meaning)), () => this.judge(code));
      if (hinted) own.append(Object.assign(element("i", "likely?"), { className: "hint" }));
      return Object.assign(own, { title: meaning });
    });
    this.part('[data-do="nextHit"]').disabled = !this.reading.hits.length;
    // Taken from a note or a search just begun, the focus would turn its letters into commands.
    if (![this.notes.input, searchBox()].includes(document.activeElement)) this.reading.focus();
  }

  showSimilar() {
    this.root.dataset.similar = this.root.dataset.similar !== "true";
  }

  showExamples() {
    this.dialog.showExamples(this.data.report);
  }

  askVerdicts() {
    if (!this.saving) this.submit({ kind: "list" });
  }

  closeDialog() {
    this.dialog.close();
  }

  onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || this.dialog.isOpen) return;
    if (event.target.matches?.("input")) return this.onKeyInText(event);
    if (event.target.closest?.("textarea, [role=listbox], [role=dialog], [role=menu]")) return;
    const act = this.actionFor(keyOf(event), event.shiftKey);
    const pressesButton = ["Enter", " "].includes(event.key) && event.target.closest?.("button");
    if (!act && !(pressesButton && event.repeat)) return;
    event.preventDefault();
    event.stopPropagation();
    if (!event.repeat) act();
  }

  onKeyInText({ key, target, repeat }) {
    if (target === this.labels.input && key === "Enter") return repeat || this.labels.chooseFirst();
    if (key !== "Escape" && !(key === "Enter" && [this.notes.input, searchBox()].includes(target))) return;
    if (target === this.labels.input) this.cancel();
    // A search brings another report, for which a key typed ahead was not meant.
    else if (target !== this.notes.input) this.settledAt = performance.now() + SEARCH_MS;
    target.blur();
    this.reading.focus();
  }

  actionFor(key, shifted) {
    const { report } = this.data;
    const reading = { ESCAPE: () => this.cancel(), F: () => this.nextHit(shifted ? -1 : 1) };
    if (this.step === "correct") {
      const choice = report.corrections.find((one) => one.key === key);
      if (choice) return () => this.isDoubleTap(key) || this.correct(choice.value);
      return { ...reading, U: () => this.cancel(), "/": () => this.labels.input.focus() }[key];
    }
    const anywhere = {
      ...reading,
      U: () => this.undo(),
      V: () => this.askVerdicts(),
      ARROWLEFT: () => this.previous(),
      ARROWRIGHT: () => this.next(),
      "/": () => searchBox().select(),
    };
    if (this.step === "end") return anywhere[key];
    const choice = report.categories.find((one) => one.key === key);
    if (choice) return () => this.judge(choice.code);
    return {
      ...anywhere,
      S: () => this.skip(),
      M: () => this.showSimilar(),
      T: () => this.switchTask(),
      N: () => this.notes.input.focus(),
      "?": () => this.showExamples(),
    }[key];
  }

  judge(category) {
    if (this.tooSoon()) return;
    if (category !== this.data.wrongLabel) return this.decide({ kind: "verdict", category });
    const { categories, corrections } = this.data.report;
    this.opened = { key: categories.find(({ code }) => code === category).key, at: performance.now() };
    this.step = "correct";
    this.labels.open(corrections);
  }

  // The key that says "wrongly labeled" may be a label's too.
  isDoubleTap(key) {
    if (key !== this.opened.key || performance.now() > this.opened.at + DOUBLE_TAP_MS) return false;
    this.write(".desk-status", `That may have been a double tap. Press ${key} again if you mean it.`);
    return true;
  }

  correct(corrected) {
    if (!this.saving) this.decide({ kind: "verdict", category: this.data.wrongLabel, corrected });
  }

  cancel() {
    if (this.saving) return;
    if (this.step === "correct") this.step = "judge";
    else if (this.data.found) this.submit({ kind: "queue" });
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

  switchTask(task = this.data.report.otherTasks[0]) {
    if (task) this.go(this.data.report.key, { toTask: task });
  }

  nextHit(direction) {
    this.reading.nextHit(direction);
  }

  go(to, more = {}) {
    if (to && !this.saving) this.submit({ kind: "go", to, ...more });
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
    const action = { ...decision, report: key, label, note: this.notes.input.value };
    this.submit(action, { replaces, then: this.data.place.then });
  }

  submit(action, context = {}) {
    const { study, task, desk, reviewer, last } = this.data;
    const content = JSON.stringify([this.place, action]);
    // A retry keeps its id, in case the first try was saved and only its answer was lost.
    const id = this.sent?.content === content ? this.sent.id : crypto.randomUUID();
    const [attempt, decides] = [crypto.randomUUID(), "report" in action];
    this.sent = { content, id, attempt, decides, kind: action.kind, place: this.place, undone: last?.text };
    this.saving = true;
    this.write(".desk-status", decides ? "Saving…" : "");
    this.timer = setTimeout(() => this.finish("SUFO does not answer. Is it running?"), ANSWER_MS);
    this.send({ task, ...action, ...context, study, desk, reviewer, id, attempt });
  }

  finish(error, isConflict) {
    clearTimeout(this.timer);
    this.saving = false;
    this.write(".desk-status", "");
    const advice = isConflict ? "replace that, or → to leave it" : "retry";
    this.write(".desk-error", error && `Not saved. ${error} Press the key again to ${advice}.`);
  }

  fill(selector, items, make) {
    this.part(selector).replaceChildren(...items.map(make));
  }

  part(selector) {
    return this.root.querySelector(selector);
  }

  write(selector, text) {
    this.part(selector).textContent = text;
  }

  get place() {
    const { study, task, desk, reviewer, report } = this.data;
    return JSON.stringify([study, task, desk, reviewer, report?.key]);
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
