// A note that is typed but not yet saved stays with its report, wherever the reviewer goes.
// It is kept in memory alone, since it may name a patient.
class Notes {
  constructor(input) {
    this.input = input;
    input.oninput = () => this.keep(input.value);
    if (!window.sufoDrafts) {
      window.sufoDrafts = new Map();
      window.addEventListener("beforeunload", (event) => {
        if (window.sufoDrafts.size) event.preventDefault();
      });
    }
  }

  show(place, id, saved) {
    Object.assign(this, { place, id, saved });
    this.input.value = window.sufoDrafts.get(place)?.text ?? saved;
  }

  keep(text) {
    if (text === this.saved) this.forget(this.place);
    else window.sufoDrafts.set(this.place, { id: this.id, text });
    if (this.input.value !== text) this.input.value = text;
  }

  forget(place) {
    window.sufoDrafts.delete(place);
  }

  get isUnsaved() {
    return window.sufoDrafts.has(this.place);
  }

  // The ids of other reports whose notes wait for an answer.
  get waiting() {
    return [...window.sufoDrafts].filter(([place]) => place !== this.place).map(([, { id }]) => id);
  }
}
