// Only plotly can write a chart as SVG, so our button presses the one in its tool bar.
document.body.onclick = ({ target }) => {
  const chart = target.matches(".sufo-svg") && target.closest('[class*="st-key-chart-"]');
  if (chart) chart.querySelector('.modebar-btn[data-title^="Download"]')?.click();
};
