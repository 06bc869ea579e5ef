// The 3D view. It uses the data and helpers of figures.js.
const rankedBy = FIGURES[gallery.ranked_by]?.[0];
const SETS = { best: `Best by ${rankedBy}`, worst: "Worst", sample: "Along the drive", frames: "Whole frames" };
const POINT_LAYERS = {
  sweep: { color: COLOURS.crop, size: 1.2 },
  truth: { color: COLOURS.truth, size: 2 },
  generated: { color: COLOURS.generated, size: 2.4 },
  observed: { color: COLOURS.observed, size: 2.8 },
  interface: { color: COLOURS.interface, size: 4.5 },
};
const BOX_LAYERS = { box: COLOURS.generated, label: COLOURS.truth };
// One stroke along all of a box's edges, with a cross on its front.
const BOX_PATH = [0, 1, 3, 2, 0, 4, 5, 1, 5, 7, 3, 7, 6, 2, 6, 4, 7, 5, 6];

let shown = [];

function unpack(text) {
  const values = new Int16Array(bytes(text).buffer);
  const axis = (offset) => Array.from({ length: values.length / 3 }, (_, row) => values[3 * row + offset] / 100);
  return { x: axis(0), y: axis(1), z: axis(2) };
}

function outline(corners) {
  const strokes = (values) =>
    values.flatMap((_, first) => (first % 8 ? [] : [...BOX_PATH.map((corner) => values[first + corner]), null]));
  return { x: strokes(corners.x), y: strokes(corners.y), z: strokes(corners.z) };
}

// The generated points as one trace for each part, if the model tells parts apart.
function byPart(trace, parts) {
  if (trace.name !== "generated" || !parts) return [trace];
  const owners = bytes(parts);
  return gallery.parts.map(({ name, color }, part) => {
    const [x, y, z] = [trace.x, trace.y, trace.z].map((values) => values.filter((_, row) => owners[row] === part));
    return { ...trace, name, marker: { ...trace.marker, color }, x, y, z };
  });
}

function traces({ layers, parts }) {
  const scale = "sweep" in layers ? 0.6 : 1;
  const points = Object.entries(POINT_LAYERS).map(([name, { color, size }]) => ({
    name,
    mode: "markers",
    marker: { color, size: name === "sweep" ? size : size * scale },
    visible: name === "truth" ? "legendonly" : true,
    ...unpack(layers[name] ?? ""),
  }));
  const boxes = Object.entries(BOX_LAYERS).map(([name, color]) => ({
    name,
    mode: "lines",
    line: { color, width: 3 },
    ...outline(unpack(layers[name])),
  }));
  const common = (trace) => ({ ...trace, type: "scatter3d", hoverinfo: "skip", uid: trace.name });
  return [...points.flatMap((trace) => byPart(trace, parts)), ...boxes].filter((trace) => trace.x.length).map(common);
}

// Equal scales on all axes. An object is seen from beside the sensor's line of sight, where its hidden side shows.
function scene(exhibit) {
  const whole = "sweep" in exhibit.layers;
  const object = ["observed", "generated", "label"].map((name) => unpack(exhibit.layers[name]));
  const span = (axis) => {
    const values = object.flatMap((layer) => layer[axis]);
    return [Math.min(...values) - 0.2, Math.max(...values) + 0.2];
  };
  const ranges = whole ? [[-50, 50], [-50, 50], [-8, 6]] : ["x", "y", "z"].map(span);
  const sizes = ranges.map(([low, high]) => high - low);
  const [x, y, z] = sizes.map((size) => ((whole ? 7 : 2.4) * size) / Math.hypot(...sizes.map((side, i) => side * (i < 2 ? 1 : 1.6))));
  const [xaxis, yaxis, zaxis] = ranges.map((range) => ({ range, visible: false }));
  const bearing = whole ? 3.5 : Math.atan2(exhibit.sensor[1], exhibit.sensor[0]) + 0.9;
  const eye = { x: 1.7 * Math.cos(bearing), y: 1.7 * Math.sin(bearing), z: whole ? 1.2 : 0.75 };
  return { xaxis, yaxis, zaxis, aspectmode: "manual", aspectratio: { x, y, z }, camera: { eye } };
}

function show(index) {
  const position = Math.min(Math.max(index, 0), shown.length - 1);
  const exhibit = shown[position];
  Object.assign(byId("position"), { max: shown.length - 1, value: position });
  byId("count").textContent = `${position + 1} of ${shown.length}`;
  byId("caption").textContent = exhibit.caption;
  byId("figures").textContent = Object.keys(FIGURES)
    .filter((name) => name in exhibit.figures && !["completed", "backwards", "fidelity_cm"].includes(name))
    .map((name) => `${FIGURES[name][0]} ${describe(exhibit.figures, name)}`)
    .join(" · ");
  const legend = { orientation: "h", x: 0, y: 1, yanchor: "top", itemsizing: "constant", uirevision: "kept" };
  const layout = { scene: scene(exhibit), margin: { l: 0, r: 0, t: 0, b: 0 }, showlegend: true, legend };
  Plotly.react("viewer", traces(exhibit), layout, PLOT_CONFIG);
}

const step = (by) => shown.length && show(Number(byId("position").value) + by);

for (const [name, title] of Object.entries(SETS).filter(([name]) => gallery.sets[name].length)) {
  const button = add(byId("sets"), "button", title);
  button.onclick = () => {
    for (const other of byId("sets").children) other.setAttribute("aria-pressed", other === button);
    shown = gallery.sets[name];
    show(0);
  };
}
byId("previous").onclick = () => step(-1);
byId("next").onclick = () => step(1);
byId("position").oninput = () => step(0);
document.onkeydown = (event) => {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (by && event.target.type !== "range") step(by);
};
byId("sets").firstChild?.click();
