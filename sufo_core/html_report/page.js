// Figures and tables are stored as gzip in base64, which makes the file a fraction of the size.
function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

const drawings = new Map();

function draw(place) {
  if (!drawings.has(place)) {
    const config = { displayModeBar: false, showSendToCloud: false, responsive: true };
    const drawing = unpack(place.dataset.figure)
      .json()
      .then(({ data, layout }) => Plotly.newPlot(place, data, { ...layout, template: THEME }, config));
    drawings.set(place, drawing);
  }
  return drawings.get(place);
}

const places = document.querySelectorAll("[data-figure]");
const nearing = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach(({ target }) => draw(target)),
  { rootMargin: "800px" },
);
places.forEach((place) => nearing.observe(place));

// The rest are drawn in quiet moments, so that a print holds them all.
async function drawTheRest() {
  for (const place of places) {
    await new Promise((resume) => setTimeout(resume, 50));
    await draw(place);
  }
}
drawTheRest();

document.addEventListener("click", async ({ target }) => {
  const item = target.closest("[data-name]");
  if (target.dataset.save) {
    saveFigure(await draw(item.querySelector("[data-figure]")), item.dataset.name, target.dataset.save);
  } else if (target.dataset.csv) {
    saveFile(await unpack(target.dataset.csv).blob(), item.dataset.name, "csv");
  }
});
