// Drawing a scene from the server: the label, bars, face mesh, timeline and valence-arousal plane.
// `Scene` in live/view.py and `scene_message` in session.py describe its fields.
import { announce, byId, createElement } from "./dom.js";
import { percent, sentence } from "./page/words.js";

const COLOURS = { text: "#f2f4f8", muted: "#a7b0c0", background: "#141821", axis: "#46506a", mesh: "#8be9fd", landmark: "#8be9fd90" };

/** What is shown while nothing is being read. */
export const EMPTY_SCENE = { person: null, fused: {}, branches: {}, history: [], marks: [], trail: [], units: [], notes: {}, reason: "" };

/** Build the table of bars for the model in `config`, and return the function that draws a scene. */
export function createSceneDrawer(config) {
  const labelColours = new Map(config.colours), rowOfLabel = createBarTable(config);
  return (scene) => {
    const colour = labelColours.get(scene.label);
    drawTexts(scene, colour);
    drawBars(scene, rowOfLabel, config.branches);
    drawMesh(scene.mesh, config.outlines);
    drawTimeline(scene, config);
    drawPlane(scene.trail, colour ?? COLOURS.muted);
  };
}

// Add a row for each label, with a cell for each branch and one for the fusion. Returns the rows by label.
function createBarTable({ branches, colours }) {
  const headings = [...branches, "fused"].map(sentence), rowOfLabel = new Map();
  byId("bar-headings").append(...headings.map((textContent) => createElement("th", { scope: "col", textContent })));
  for (const [label, colour] of colours) {
    const row = byId("bars").insertRow();
    row.append(createElement("th", { scope: "row", textContent: label }));
    row.style.setProperty("--colour", colour);
    headings.forEach(() => row.insertCell());
    rowOfLabel.set(label, row);
  }
  return rowOfLabel;
}

function drawTexts(scene, labelColour) {
  announce(byId("label"), scene.person ? scene.label ?? "unsure" : "–");
  byId("label").style.setProperty("--colour", labelColour ?? "");
  byId("profiled").hidden = scene.profiled == null;
  byId("profiled").textContent = scene.profiled
    ? "Your profile is applied to this person. If that is not you, switch it off."
    : "This seems to be someone else, so the profile is not applied.";
  byId("idle").hidden = Boolean(scene.person);
  byId("reason").textContent = scene.reason;
  byId("notes").textContent = Object.entries(scene.notes)
    .map(([name, value]) => `${name.replaceAll("_", " ")}: ${value}`).join(" · ");
}

function drawBars(scene, rowOfLabel, branches) {
  const columns = [...branches.map((name) => scene.branches[name] ?? {}), scene.fused];
  for (const [label, row] of rowOfLabel) {
    row.classList.toggle("leading", label === scene.label);
    columns.forEach((probabilities, index) => {
      const probability = probabilities[label], cell = row.cells[index + 1];
      cell.textContent = probability === undefined ? "–" : percent(probability);
      cell.style.setProperty("--share", `${100 * (probability ?? 0)}%`);
    });
  }
}

// `mesh` has each landmark as shares of the picture's width and height, and `outlines` lists landmarks to join.
function drawMesh(mesh, outlines) {
  const canvas = byId("mesh"), context = canvas.getContext("2d");
  canvas.width = 1280;
  canvas.height = 1280 * byId("video").videoHeight / byId("video").videoWidth || 720;
  if (!mesh) return;
  const points = mesh.map(([x, y]) => [x * canvas.width, y * canvas.height]);
  Object.assign(context, { fillStyle: COLOURS.landmark, strokeStyle: COLOURS.mesh, lineWidth: 2 });
  for (const [x, y] of points) context.fillRect(x - 1, y - 1, 2, 2);
  for (const outline of outlines) {
    context.beginPath();
    for (const index of outline) context.lineTo(...points[index]);
    context.stroke();
  }
}

// `trail` has [valence, arousal] pairs from -1 to 1, the newest last. Older ones are drawn fainter.
function drawPlane(trail, colour) {
  const canvas = byId("plane"), context = canvas.getContext("2d"), side = canvas.width, half = side / 2;
  context.reset();
  context.fillStyle = COLOURS.axis;
  context.fillRect(0, half - 1, side, 2);
  context.fillRect(half - 1, 0, 2, side);
  Object.assign(context, { font: "22px system-ui, sans-serif", fillStyle: COLOURS.muted });
  context.fillText("↑ arousal", 10, 28);
  context.fillText("valence →", side - context.measureText("valence →").width - 10, side - 12);
  const [valence, arousal] = trail.at(-1) ?? [];
  canvas.ariaLabel = trail.length ? `Valence ${valence.toFixed(1)}, arousal ${arousal.toFixed(1)}` : "Valence and arousal";
  if (!trail.length) return;
  const points = trail.map(([x, y]) => [half + (half - 12) * x, half - (half - 12) * y]);
  Object.assign(context, { strokeStyle: COLOURS.mesh, lineWidth: 4, lineCap: "round" });
  points.slice(1).forEach((point, index) => {
    context.globalAlpha = (index + 1) / points.length;
    context.beginPath();
    context.moveTo(...points[index]);
    context.lineTo(...point);
    context.stroke();
  });
  Object.assign(context, { globalAlpha: 1, fillStyle: colour, strokeStyle: COLOURS.text, lineWidth: 2 });
  context.beginPath();
  context.arc(...points.at(-1), 11, 0, 2 * Math.PI);
  context.fill();
  context.stroke();
}

// The fused probabilities as a stacked area chart, with the present at its right edge.
function drawTimeline({ history, marks, time_s: now }, { colours, historySeconds }) {
  const canvas = byId("timeline"), { clientWidth: width, clientHeight: height } = canvas, context = canvas.getContext("2d");
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  canvas.ariaLabel = ["Fused probabilities over time", ...marks.map(([, , label]) => `corrected to ${label}`)].join(", ");
  context.scale(devicePixelRatio, devicePixelRatio);
  if (!history.length) return;
  const xOf = (time) => width * (1 - (now - time) / historySeconds);
  const sum = (values) => values.reduce((total, value) => total + value, 0);
  const drawOutlinedText = (text, x, y) => { context.strokeText(text, x, y); context.fillText(text, x, y); };

  // Each area reaches down to the baseline, so the highest is drawn first.
  const [oldestTime] = history[0];
  for (const [index, [, colour]] of [...colours.entries()].reverse()) {
    context.beginPath();
    context.moveTo(xOf(oldestTime), height);
    for (const [time, probabilities] of history) context.lineTo(xOf(time), height * (1 - sum(probabilities.slice(0, index + 1))));
    context.lineTo(width, height);
    context.fillStyle = colour;
    context.fill();
  }

  // The leading label is named wherever it changes and there is room, so that colour is never the only sign.
  Object.assign(context, { font: "13px system-ui, sans-serif", lineWidth: 3, strokeStyle: COLOURS.background, fillStyle: COLOURS.text });
  const labels = colours.map(([label]) => label);
  let firstFreeX = 0, lastNamed = null;
  for (const [time, probabilities] of history) {
    const label = labels[probabilities.indexOf(Math.max(...probabilities))];
    if (label && label !== lastNamed && xOf(time) >= firstFreeX) {
      drawOutlinedText(label, xOf(time) + 3, height - 8);
      firstFreeX = xOf(time) + context.measureText(label).width + 10;
      lastNamed = label;
    }
  }

  // Each correction is a line along the top, with its label.
  for (const [start, end, label] of marks) {
    const text = `✎ ${label}`;
    context.fillRect(xOf(start), 0, xOf(end) - xOf(start), 4);
    drawOutlinedText(text, Math.min(xOf(start), width - context.measureText(text).width - 3), 19);
  }
}
