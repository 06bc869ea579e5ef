// The drive from above, with the sensor in the middle and x to the right. It uses the data and helpers of figures.js.
const DRIVE_COLOURS = {
  vehicle: COLOURS.generated,
  large_vehicle: "#0050a0",
  pedestrian: "#8e44ad",
  cyclist: "#cc79a7",
  label: COLOURS.truth,
  missed: "#e00000",
  phantom: "#e69f00",
};
const TRAIL_SECONDS = 3;
const LONGEST_PAUSE = 0.5;

const canvas = byId("drive");
const pen = canvas.getContext("2d");
const pixelsPerMetre = canvas.width / (2 * drive.reach);
const toScreen = (x, y) => [canvas.width / 2 + x * pixelsPerMetre, canvas.height / 2 - y * pixelsPerMetre];
const turned = (x, y, yaw) => [x * Math.cos(yaw) - y * Math.sin(yaw), x * Math.sin(yaw) + y * Math.cos(yaw)];
const named = ([x, y, length, width, yaw, label, wrong, track, vx, vy]) =>
  ({ x, y, length, width, yaw, label, wrong, track, vx, vy });
const frames = drive.frames.map((frame) => ({ ...frame, objects: frame.objects.map(named), labels: frame.labels.map(named) }));
const hasFault = (frame) => [...frame.objects, ...frame.labels].some((box) => box.wrong);

let timer = null;

function stroke(places, colour, width) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width });
  pen.beginPath();
  for (const place of places) pen.lineTo(...toScreen(...place));
  pen.stroke();
}

function drawBox({ x, y, length, width, yaw }, colour, filled) {
  const corners = [[1, 1], [-1, 1], [-1, -1], [1, -1], [1, 1]].map(([along, across]) => {
    const [dx, dy] = turned((along * length) / 2, (across * width) / 2, yaw);
    return [x + dx, y + dy];
  });
  stroke(corners, colour, 2.5);
  pen.fillStyle = `${colour}40`;
  if (filled) pen.fill();
}

function drawRing({ x, y, length }, colour) {
  const radius = length / 2 + 0.9;
  stroke(Array.from({ length: 33 }, (_, step) => turned(radius, 0, (step * Math.PI) / 16)).map(([dx, dy]) => [x + dx, y + dy]), colour, 5);
}

// Where a track has lately been, as seen from the sensor's present pose.
function trail(track, index) {
  const [x, y, yaw] = frames[index].pose;
  const recent = frames.slice(0, index + 1).filter((frame) => Math.abs(frames[index].seconds - frame.seconds) < TRAIL_SECONDS);
  return recent.flatMap(({ objects, pose }) =>
    objects.filter((box) => box.track === track).map((box) => {
      const [dx, dy] = turned(box.x, box.y, pose[2]);
      return turned(pose[0] + dx - x, pose[1] + dy - y, -yaw);
    }),
  );
}

function drawObject(box, index) {
  const colour = DRIVE_COLOURS[box.label];
  drawBox(box, colour, true);
  if (box.wrong) drawRing(box, DRIVE_COLOURS.phantom);
  if (box.track === null) return;
  stroke(trail(box.track, index), `${colour}70`, 2);
  if (Math.hypot(box.vx, box.vy) > 0.2) {
    const tip = [box.x + box.vx, box.y + box.vy];
    const barb = (side) => turned(0.5, 0, Math.atan2(box.vy, box.vx) + 2.7 * side).map((step, axis) => tip[axis] + step);
    stroke([[box.x, box.y], tip, barb(1), tip, barb(-1)], colour, 3);
  }
  Object.assign(pen, { fillStyle: COLOURS.observed, font: "18px system-ui, sans-serif", textAlign: "center" });
  pen.fillText(box.track, ...toScreen(box.x, box.y + box.width / 2 + 0.3));
}

function showFrame(index) {
  const frame = frames[index];
  const [cells, side] = [bytes(frame.backdrop), (2 * drive.reach) / drive.cells];
  pen.clearRect(0, 0, canvas.width, canvas.height);
  pen.fillStyle = COLOURS.crop;
  for (let at = 0; at < cells.length; at += 2) {
    const corner = toScreen(cells[at] * side - drive.reach, (cells[at + 1] + 1) * side - drive.reach);
    pen.fillRect(...corner, side * pixelsPerMetre, side * pixelsPerMetre);
  }
  stroke([[1, 0], [-0.6, 0.6], [-0.6, -0.6], [1, 0]], COLOURS.observed, 3);
  for (const box of frame.labels) drawBox(box, DRIVE_COLOURS.label, false);
  for (const box of frame.objects) drawObject(box, index);
  for (const box of frame.labels.filter((box) => box.wrong)) drawRing(box, DRIVE_COLOURS.missed);
  const [missed, phantoms] = [frame.labels, frame.objects].map((boxes) => boxes.filter((box) => box.wrong).length);
  byId("moment").value = index;
  byId("drive-caption").textContent =
    `frame ${frame.number}, ${(frame.seconds - frames[0].seconds).toFixed(1)} s: ${frame.objects.length} road users` +
    (metrics.against_labels ? `; missed ${missed}, phantoms ${phantoms}` : "");
}

const moment = () => Number(byId("moment").value);

function playOn() {
  const next = (moment() + 1) % frames.length;
  const pause = Math.min(Math.abs(frames[next].seconds - frames[moment()].seconds) || 0.1, LONGEST_PAUSE);
  timer = setTimeout(() => {
    showFrame((moment() + 1) % frames.length);
    playOn();
  }, 1000 * pause);
}

function setPlaying(playing) {
  clearTimeout(timer);
  timer = null;
  byId("play").textContent = playing ? "Pause" : "Play";
  if (playing) playOn();
}

byId("player").hidden = !frames.length;
byId("fault").hidden = !frames.some(hasFault);
byId("moment").max = frames.length - 1;
byId("moment").oninput = () => showFrame(moment());
byId("play").onclick = () => setPlaying(timer === null);
byId("fault").onclick = () => {
  const later = frames.findIndex((frame, index) => index > moment() && hasFault(frame));
  setPlaying(false);
  showFrame(later < 0 ? frames.findIndex(hasFault) : later);
};
for (const [name, colour] of Object.entries(DRIVE_COLOURS).slice(0, metrics.against_labels ? undefined : 4)) {
  add(byId("drive-legend"), "span", name.replace("_", " ")).style.borderColor = colour;
}
if (frames.length) showFrame(0);
