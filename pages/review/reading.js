// The report's text, and the way from one marked word to the next.
class Reading {
  constructor(text, count) {
    Object.assign(this, { text, count });
  }

  show(html) {
    this.text.innerHTML = html; // Escaped by marked_report.
    this.hits = [...this.text.querySelectorAll("mark")];
    this.hit = -1;
    this.text.scrollTop = 0;
    this.count.textContent = "Nothing is marked";
    // It opens at the evidence, where there is any, and the marked words go on from there.
    const evidence = this.text.querySelector(".telling");
    if (evidence) this.hit = this.hits.findLastIndex((mark) => mark.offsetTop < evidence.offsetTop);
    this.nextHit();
    if (evidence) this.reveal(evidence);
  }

  nextHit(direction = 1) {
    if (!this.hits.length) return;
    this.hits[this.hit]?.classList.remove("current");
    this.hit = (this.hit + direction + this.hits.length) % this.hits.length;
    const mark = this.hits[this.hit];
    mark.classList.add("current");
    this.count.textContent = `${this.hit + 1} of ${this.hits.length}`;
    this.reveal(mark);
  }

  reveal(mark) {
    const below = mark.offsetTop - this.text.scrollTop;
    if (below < 0 || below > 0.75 * this.text.clientHeight) {
      this.text.scrollTop = mark.offsetTop - this.text.clientHeight / 3;
    }
  }

  focus() {
    this.text.focus({ preventScroll: true });
  }
}
