// Headlines, plots and tables. Text from the bag is only ever set as textContent, and is never given to Plotly.
const { metrics, timeline, gallery, drive } = JSON.parse(document.getElementById("data").textContent);

const COLOURS = { observed: "#1c2430", interface: "#d55e00", generated: "#2b9be0", truth: "#009e73", crop: "#aab3bf" };
const PLOT_CONFIG = { displayModeBar: false, responsive: true };

const plain = (value) => value.toFixed(2);
const cm = (value) => `${value.toFixed(1)} cm`;
const percent = (value) => `${(100 * value).toFixed(1)}%`;
const FIGURES = {
  iou: ["Box IoU", plain],
  centre_cm: ["Centre error", cm],
  heading_deg: ["Heading error", (value) => `${value.toFixed(1)}°`],
  coverage: ["Coverage", percent],
  completed: ["Completed", percent],
  published_iou: ["Published box's IoU", plain],
  detection_iou: ["Detection's IoU", plain],
  backwards: ["Facing backwards", percent],
  cd_cm: ["Chamfer distance", cm],
  f_score: ["F-score at 10 cm", plain],
  fidelity_cm: ["Fidelity", cm],
  surface_fit_cm: ["Surface fit", cm],
  consistency_cm: ["Consistency", cm],
  in_free_space: ["In free space", percent],
  footprint: ["Footprint marked", percent],
  road_claimed: ["Free road claimed", (value) => `${(100 * value).toFixed(2)}%`],
  foresight_cm: ["Foresight", cm],
  foresight_hits: ["Foreseen to 10 cm", percent],
};
const BREAKDOWNS = { by_class: "class", by_range_m: "range, m", by_points: "observed points" };

const byId = (id) => document.getElementById(id);
const bytes = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));

function add(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

// A figure, with the crop's in brackets where there is one.
function describe(scores, name) {
  const format = FIGURES[name][1];
  const crop = scores[`crop_${name}`];
  return name in scores ? format(scores[name]) + (crop === undefined ? "" : ` (${format(crop)})`) : "";
}

function headline(title, value, detail) {
  const card = add(byId("headlines"), "div", title);
  add(card, "b", value);
  add(card, "small", detail);
}

function plot(parent, title, xTitle, traces, xType = "category") {
  const layout = {
    title: { text: title, font: { size: 14 } },
    margin: { l: 45, r: 15, t: 40, b: 45 },
    xaxis: { title: { text: xTitle }, type: xType, automargin: true },
    yaxis: { rangemode: "tozero" },
    showlegend: false,
  };
  Plotly.newPlot(add(parent, "div"), traces, layout, PLOT_CONFIG);
}

const bars = (name, x, y, color) => ({ type: "bar", name, x, y, marker: { color } });

function section(title, explanation) {
  add(byId("sections"), "h2", title);
  add(byId("sections"), "p", explanation, "quiet");
  return byId("sections");
}

// Returns a function that adds a row.
function newTable(parent) {
  const table = add(add(parent, "div", "", "scroll"), "table");
  return (tag, cells) => cells.reduce((line, cell) => add(line, tag, cell) && line, add(table, "tr"));
}

function scoreTable(parent, scores) {
  const names = Object.keys(FIGURES).filter((name) => name in scores.all);
  const row = newTable(parent);
  const scoreRow = (title, part) => row("td", [title, part.objects, ...names.map((name) => describe(part, name))]);
  row("th", ["", "Objects", ...names.map((name) => FIGURES[name][0])]);
  scoreRow("all", scores.all);
  for (const [breakdown, unit] of [["by_class", ""], ["by_range_m", " m"], ["by_points", " points"]]) {
    for (const [group, part] of Object.entries(scores[breakdown] ?? {})) scoreRow(group + unit, part);
  }
}

function scoreSection(title, explanation, scores, plotted) {
  if (!scores?.all.objects) return;
  const parent = section(title, explanation);
  const plots = add(parent, "div", "", "plots");
  for (const breakdown of ["by_range_m", "by_points"]) {
    const groups = Object.keys(scores[breakdown]);
    const column = (name) => groups.map((group) => scores[breakdown][group][name]);
    for (const name of plotted.filter((name) => name in scores.all)) {
      const crop = `crop_${name}` in scores.all ? [bars("crop alone", groups, column(`crop_${name}`), COLOURS.crop)] : [];
      const title = FIGURES[name][0] + ({ cm: ", cm", deg: ", degrees" }[name.split("_").pop()] ?? "");
      plot(plots, title, BREAKDOWNS[breakdown], [...crop, bars("completed", groups, column(name), COLOURS.generated)]);
    }
  }
  scoreTable(parent, scores);
}

function showSource() {
  const topics = Object.entries(metrics.topics).map(([part, topic]) => `${part} ${topic}`);
  byId("source").textContent =
    `${metrics.bag}: ${metrics.frames} frames of ${metrics.input} in ${metrics.frame_ids.join(", ") || "no frame"}, ` +
    `${metrics.tracking ? "tracked, " : ""}on ${metrics.device}. Topics: ${topics.join(", ")}.`;
  for (const note of metrics.notes) add(byId("notes"), "li", note);
  for (const problem of metrics.problems) add(byId("notes"), "li", `${problem.count} × ${problem.first}`);
}

function showHeadlines() {
  const sum = (counts) => Object.values(counts).reduce((total, count) => total + count, 0);
  const passed = sum(metrics.refusals_by_reason);
  headline("Objects completed", sum(metrics.objects_by_class) - passed, `${passed} passed through`);
  const parts = ["without_truth", "foresight", "against_labels", "occupancy", "against_surfaces"];
  const all = Object.assign({}, ...parts.map((part) => metrics[part]?.all), metrics.occupancy?.free_road);
  const details = { consistency_cm: "from frame to frame", in_free_space: "of generated points" };
  const names = ["footprint", "road_claimed", "foresight_cm", "iou", "centre_cm", "coverage", "cd_cm", "f_score"];
  for (const name of [...names, ...Object.keys(details)]) {
    const [title, format] = FIGURES[name];
    if (name in all) headline(title, format(all[name]), details[name] ?? `raw points ${format(all[`crop_${name}`])}`);
  }
  const finding = metrics.against_labels?.finding;
  if (finding?.vehicles) {
    const phantoms = `${plain(finding.phantoms_per_frame)} phantoms a frame in ${finding.field_of_view_deg}°`;
    headline("Vehicles found", percent(finding.recall), phantoms);
  }
  const { p50, p99 } = metrics.latency_ms;
  if (metrics.frames) headline("Latency", `${p50.toFixed(0)} ms`, `median; 99% within ${p99.toFixed(0)} ms`);
}

function showFinding(finding) {
  if (!finding) return;
  const row = newTable(
    section(
      "Finding and following",
      "Labels within 40 m that hold 20 points must be found: a vehicle with a footprint IoU of 0.5, a person within " +
        "0.6 m. A phantom lies on no label of its kind. Velocities are scored from a track's sixth sighting.",
    ),
  );
  const figures = {
    phantoms_per_frame: ["Phantoms a frame", plain],
    footprint_iou: ["Footprint IoU of the vehicles found", plain],
    id_switches: ["Id switches a sighting", (value) => value.toFixed(4)],
    velocity_error: ["Velocity error", (value) => `${plain(value)} m/s`],
    parked_still: ["Parked vehicles that show under 0.2 m/s", percent],
    in_ellipse: ["True centres in the 95% ellipse", percent],
  };
  row("th", ["", "", "Cases"]);
  for (const [name, recall] of Object.entries(finding.recall_by_class)) {
    row("td", [`Recall, ${name}`, percent(recall), finding.counts[name]]);
  }
  for (const [name, [title, format]] of Object.entries(figures).filter(([name]) => name in finding)) {
    row("td", [title, format(finding[name]), finding.counts[name]]);
  }
}

function showCounts() {
  const latency = Object.entries(metrics.latency_ms).map(([name, value]) => `${name} ${value.toFixed(1)} ms`);
  const parent = section(
    "Time and counts",
    `Latency is the CPU time from a frame's messages to the node's messages: ${latency.join(", ")}. With reading, scoring and ` +
      `writing, ${metrics.speed.recorded_s.toFixed(1)} s of recording took ${metrics.speed.replay_s.toFixed(1)} s.`,
  );
  const plots = add(parent, "div", "", "plots wide");
  for (const [title, name] of [["Latency, ms", "latency_ms"], ["Objects completed", "completed"]]) {
    const [x, y] = ["seconds", name].map((key) => timeline.map((moment) => moment[key]));
    plot(plots, title, "seconds", [{ x, y, line: { color: COLOURS.generated } }], "linear");
  }
  for (const [title, counts] of [["Objects by class", metrics.objects_by_class], ["Passed through, by reason", metrics.refusals_by_reason]]) {
    plot(plots, title, "", [{ ...bars("", Object.keys(counts), Object.values(counts), COLOURS.generated), texttemplate: "%{y}" }]);
  }
}

showSource();
showHeadlines();
scoreSection(
  "For a planner",
  "The share of each labelled road user's footprint, within 30 m, that the obstacles mark in a grid of 5 cm. Grey bars " +
    "and brackets are for the raw points.",
  metrics.occupancy,
  ["footprint"],
);
showFinding(metrics.against_labels?.finding);
scoreSection(
  "Foresight, without labels",
  "How far a parked vehicle's returns of the next 3 s lie from its completion, counting only those that show a part " +
    "not seen at the time. Errors of odometry add to it. Grey bars and brackets are for the crop alone.",
  metrics.foresight,
  ["foresight_cm", "foresight_hits"],
);
scoreSection(
  "Against labelled boxes",
  "The tightest upright box around the points is compared with the label. Coverage is the share of the points gathered " +
    "over the whole track, and mirrored, that lie within 20 cm. Grey bars and brackets are for the crop alone.",
  metrics.against_labels,
  ["iou", "centre_cm", "heading_deg", "coverage"],
);
scoreSection(
  "Against true surfaces",
  "Grey bars and brackets are for the crop alone.",
  metrics.against_surfaces,
  ["cd_cm", "f_score"],
);
scoreSection(
  "Without truth",
  "Fidelity is how far input points were moved, and surface fit how far they lie from the generated ones. Consistency " +
    "is the Chamfer distance between an object's shapes in consecutive frames. A generated point is in free space if " +
    "the same sweep's rays passed through it, as they also do through glass. Less is better for all.",
  metrics.without_truth,
  ["consistency_cm", "in_free_space"],
);
showCounts();
