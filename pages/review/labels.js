// The labels to choose the right one from: by key, by mouse, or by typing.
class Labels {
  constructor(input, list, choose) {
    Object.assign(this, { input, list, choose });
    input.oninput = () => this.draw();
  }

  open(choices) {
    this.choices = choices;
    this.input.value = "";
    this.draw();
    if (!choices.some(({ key }) => key)) this.input.focus();
  }

  draw() {
    const typed = this.input.value.trim();
    const shown = typed ? this.matching(typed) : this.choices.filter(({ rare }) => !rare);
    // While typing, a label's key would only add a letter, and Enter takes the first.
    const keyOfChoice = ({ key }, index) => (typed ? (index ? "" : "Enter") : key);
    this.first = typed ? shown[0] : undefined;
    this.list.replaceChildren(
      ...shown.map((choice, index) =>
        button(keyOfChoice(choice, index), element("span", choice.name), () =>
          this.choose(choice.value),
        ),
      ),
    );
  }

  matching(typed) {
    const sought = typed.toLowerCase();
    const place = ({ name }) => (name.toLowerCase() === sought ? -0.5 : name.toLowerCase().indexOf(sought));
    const found = this.choices.filter((one) => place(one) > -1).sort((a, b) => place(a) - place(b));
    const isNew = !found.length || place(found[0]) >= 0;
    return isNew ? [...found, { name: `“${typed}”, a new label`, value: typed }] : found;
  }

  chooseFirst() {
    if (this.first) this.choose(this.first.value);
  }
}
