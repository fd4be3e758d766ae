// Saves a plotly figure for a paper: on white, at one width, with its title above it.
// The dashboard and the HTML report both use this.
const SVG_SPACE = "http://www.w3.org/2000/svg";
const FIGURE_WIDTH = 1000;
const FIGURE_FONT = "Arial, Helvetica, sans-serif";
const TITLE_SIZE = 17;
const TITLE_INSET = 12;
const DOTS_PER_INCH = 300;
const CSS_PIXELS_PER_INCH = 96;
const PAPER_AXIS = { automargin: true, gridcolor: "#e3e6e9", zerolinecolor: "#c4cad0", title: { standoff: 10 } };
const PAPER = {
  layout: { font: { family: FIGURE_FONT, size: 13, color: "#1d2730" }, xaxis: PAPER_AXIS, yaxis: PAPER_AXIS },
};

function titleLines(title) {
  const pen = document.createElement("canvas").getContext("2d");
  pen.font = `bold ${TITLE_SIZE}px ${FIGURE_FONT}`;
  const lines = [""];
  for (const word of title.trim().split(/\s+/)) {
    const longer = `${lines.at(-1)} ${word}`.trim();
    if (pen.measureText(longer).width > FIGURE_WIDTH - 2 * TITLE_INSET) lines.push(word);
    else lines[lines.length - 1] = longer;
  }
  return lines;
}

function svgElement(name, attributes, ...children) {
  const element = document.createElementNS(SVG_SPACE, name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children);
  return element;
}

async function titledSvg(plot, title) {
  const layout = { ...plot.layout, template: PAPER, font: {}, paper_bgcolor: "white", plot_bgcolor: "white" };
  const size = { width: FIGURE_WIDTH, height: plot.layout.height };
  const text = await Plotly.toImage({ data: plot.data, layout }, { format: "svg", imageDataOnly: true, ...size });
  const figure = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
  const look = { x: TITLE_INSET, "font-family": FIGURE_FONT, "font-size": TITLE_SIZE, "font-weight": "bold" };
  const lines = titleLines(title).map((line, at) => svgElement("text", { ...look, y: 26 + 22 * at }, line));
  const above = 14 + 22 * lines.length;
  figure.setAttribute("y", above);
  const whole = { width: size.width, height: size.height + above };
  const paper = svgElement("rect", { ...whole, fill: "white" });
  return svgElement("svg", { ...whole, viewBox: `0 0 ${whole.width} ${whole.height}` }, paper, ...lines, figure);
}

async function toPng(text) {
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(text)}`;
  await image.decode();
  const canvas = document.createElement("canvas");
  canvas.width = Math.round((image.width * DOTS_PER_INCH) / CSS_PIXELS_PER_INCH);
  canvas.height = Math.round((image.height * DOTS_PER_INCH) / CSS_PIXELS_PER_INCH);
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  const png = await new Promise((done) => canvas.toBlob(done));
  // A canvas writes no resolution, so this chunk goes in after the header: pHYs, with 11,811
  // pixels a metre on both axes, and its checksum.
  const resolution = "00000009 70485973 00002e23 00002e23 01 78a53f76".match(/\w\w/g);
  const headerEnd = 33;
  const chunk = Uint8Array.from(resolution, (byte) => parseInt(byte, 16));
  return new Blob([png.slice(0, headerEnd), chunk, png.slice(headerEnd)], { type: png.type });
}

function saveFile(blob, title, ending) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(blob);
  link.download = `${title.trim().toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-")}.${ending}`;
  link.click();
}

async function saveFigure(plot, title, format) {
  const text = new XMLSerializer().serializeToString(await titledSvg(plot, title));
  saveFile(format === "png" ? await toPng(text) : new Blob([text], { type: "image/svg+xml" }), title, format);
}
