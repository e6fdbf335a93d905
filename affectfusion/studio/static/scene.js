// Drawing what the studio says: label, bars, mesh, timeline and the plane of valence and arousal.
export const $ = (id) => document.getElementById(id);
export const NOBODY = { person: null, fused: {}, branches: {}, history: [], marks: [], trail: [], units: [], notes: {}, reason: "" };

export function sceneDrawer(about) {
  const colours = new Map(about.colours), rows = new Map();
  const headings = [...about.branches, "fused"].map((name) => name[0].toUpperCase() + name.slice(1));
  $("bar-headings").append(...headings.map((textContent) => Object.assign(document.createElement("th"), { scope: "col", textContent })));
  for (const [label, colour] of colours) {
    const row = $("bars").insertRow();
    row.append(Object.assign(document.createElement("th"), { scope: "row", textContent: label }));
    row.style.setProperty("--colour", colour);
    headings.forEach(() => row.insertCell());
    rows.set(label, row);
  }
  return (scene) => {
    const words = scene.person ? scene.label ?? "unsure" : "–";
    // Only on a change, or a screen reader would repeat it.
    if ($("label").textContent !== words) $("label").textContent = words;
    $("label").style.setProperty("--colour", colours.get(scene.label) ?? "");
    $("profiled").hidden = scene.profiled == null;
    $("profiled").textContent = scene.profiled
      ? "Your profile is applied to this person. If that is not you, switch it off."
      : "This seems to be someone else, so the profile is not applied.";
    $("idle").hidden = Boolean(scene.person);
    const columns = [...about.branches.map((name) => scene.branches[name] ?? {}), scene.fused];
    for (const [label, row] of rows) {
      row.classList.toggle("leading", label === scene.label);
      columns.forEach((probabilities, index) => {
        const share = probabilities[label], cell = row.cells[index + 1];
        cell.textContent = share === undefined ? "–" : `${Math.round(100 * share)}%`;
        cell.style.setProperty("--share", `${100 * (share ?? 0)}%`);
      });
    }
    $("reason").textContent = scene.reason;
    $("notes").textContent = Object.entries(scene.notes)
      .map(([name, word]) => `${name.replaceAll("_", " ")}: ${word}`).join(" · ");
    drawMesh(scene.mesh, about.outlines);
    drawTimeline(scene, about);
    drawPlane(scene.trail, colours.get(scene.label) ?? "#a7b0c0");
  };
}

function drawMesh(mesh, outlines) {
  const canvas = $("mesh"), pen = canvas.getContext("2d");
  canvas.width = 1280;
  canvas.height = 1280 * $("video").videoHeight / $("video").videoWidth || 720;
  if (!mesh) return;
  const points = mesh.map(([x, y]) => [x * canvas.width, y * canvas.height]);
  Object.assign(pen, { fillStyle: "#8be9fd90", strokeStyle: "#8be9fd", lineWidth: 2 });
  for (const [x, y] of points) pen.fillRect(x - 1, y - 1, 2, 2);
  for (const line of outlines) {
    pen.beginPath();
    for (const index of line) pen.lineTo(...points[index]);
    pen.stroke();
  }
}

function drawPlane(trail, colour) {
  const canvas = $("plane"), pen = canvas.getContext("2d"), side = canvas.width, half = side / 2;
  pen.reset();
  pen.fillStyle = "#46506a";
  pen.fillRect(0, half - 1, side, 2);
  pen.fillRect(half - 1, 0, 2, side);
  Object.assign(pen, { font: "22px system-ui, sans-serif", fillStyle: "#a7b0c0" });
  pen.fillText("↑ arousal", 10, 28);
  pen.fillText("valence →", side - pen.measureText("valence →").width - 10, side - 12);
  const [valence, arousal] = trail.at(-1) ?? [];
  canvas.ariaLabel = trail.length ? `Valence ${valence.toFixed(1)}, arousal ${arousal.toFixed(1)}` : "Valence and arousal";
  if (!trail.length) return;
  const points = trail.map(([x, y]) => [half + (half - 12) * x, half - (half - 12) * y]);
  Object.assign(pen, { strokeStyle: "#8be9fd", lineWidth: 4, lineCap: "round" });
  points.slice(1).forEach((point, index) => {
    pen.globalAlpha = (index + 1) / points.length;
    pen.beginPath();
    pen.moveTo(...points[index]);
    pen.lineTo(...point);
    pen.stroke();
  });
  Object.assign(pen, { globalAlpha: 1, fillStyle: colour, strokeStyle: "#f2f4f8", lineWidth: 2 });
  pen.beginPath();
  pen.arc(...points.at(-1), 11, 0, 2 * Math.PI);
  pen.fill();
  pen.stroke();
}

function drawTimeline({ history, marks, time_s }, { colours, historySeconds }) {
  const canvas = $("timeline"), { clientWidth: width, clientHeight: height } = canvas, pen = canvas.getContext("2d");
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  canvas.ariaLabel = ["Fused probabilities over time", ...marks.map(([, , label]) => `corrected to ${label}`)].join(", ");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const x = (time) => width * (1 - (time_s - time) / historySeconds);
  const sum = (shares) => shares.reduce((total, share) => total + share, 0);
  if (!history.length) return;
  for (let index = colours.length - 1; index >= 0; index--) {
    pen.beginPath();
    pen.moveTo(x(history[0][0]), height);
    for (const [time, shares] of history) pen.lineTo(x(time), height * (1 - sum(shares.slice(0, index + 1))));
    pen.lineTo(width, height);
    pen.fillStyle = colours[index][1];
    pen.fill();
  }
  // Name the leading label wherever there is room, so that colour is never the only sign.
  Object.assign(pen, { font: "13px system-ui, sans-serif", lineWidth: 3, strokeStyle: "#141821", fillStyle: "#f2f4f8" });
  let free = 0, named = null;
  for (const [time, shares] of history) {
    const label = colours[shares.indexOf(Math.max(...shares))]?.[0];
    if (label && label !== named && x(time) >= free) {
      pen.strokeText(label, x(time) + 3, height - 8);
      pen.fillText(label, x(time) + 3, height - 8);
      [free, named] = [x(time) + pen.measureText(label).width + 10, label];
    }
  }
  for (const [start, end, label] of marks) {
    const words = `✎ ${label}`, left = Math.min(x(start), width - pen.measureText(words).width - 3);
    pen.fillRect(x(start), 0, x(end) - x(start), 4);
    pen.strokeText(words, left, 19);
    pen.fillText(words, left, 19);
  }
}
