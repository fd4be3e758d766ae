// The examples of each answer, and the list of the reviewer's own verdicts.
class Dialog {
  constructor(node) {
    this.node = node;
  }

  get isOpen() {
    return this.node.open;
  }

  showExamples({ categories, precedence }) {
    const rows = categories.map(({ key, name, meaning, example }) => {
      const title = element("b", `${name}.`);
      return element("p", element("kbd", key), title, ` ${meaning}`, element("small", example));
    });
    this.show("Which answer? Made-up examples", [...rows, element("p", precedence)]);
  }

  showVerdicts(verdicts, open) {
    const rows = verdicts.map(({ key, text }) =>
      button("", text, () => {
        this.close();
        open(key);
      }),
    );
    this.show("My verdicts on this task", rows.length ? rows : ["There are none yet."]);
  }

  show(title, rows) {
    this.node.querySelector("h2").textContent = title;
    this.node.querySelector(".desk-dialog-body").replaceChildren(...rows);
    this.node.showModal();
  }

  close() {
    this.node.close();
  }
}
