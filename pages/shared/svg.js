// Answers a chart's SVG and PNG buttons.
document.body.onclick = ({ target }) => {
  const chart = target.dataset?.save && target.closest('[class*="st-key-chart-"]');
  const plot = chart?.querySelector(".js-plotly-plot");
  if (plot) sufoSaveFigure(plot, chart.querySelector(".sufo-heading").textContent, target.dataset.save);
};

// Streamlit adds to the history for each parameter that a page fills in. Back should undo one
// thing that the person did, so only the first change after a click or a key adds an entry.
if (!window.sufoHistory) {
  const state = (window.sufoHistory = { hasActed: false });
  const push = history.pushState.bind(history);
  for (const kind of ["pointerdown", "keydown"]) addEventListener(kind, () => (state.hasActed = true), true);
  addEventListener("popstate", () => (state.hasActed = false));
  history.pushState = (...entry) => {
    if (state.hasActed) push(...entry);
    else history.replaceState(...entry);
    state.hasActed = false;
  };
}
