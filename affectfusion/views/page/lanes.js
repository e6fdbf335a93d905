// Drawing a person's rows on a canvas, which stays quick however many there are.
import { eventSign, verdict } from "words";

const GAP = 2, INK = "#1d2330", TROUGH = "#eef0f4", RULE = "#c3c9d4";

// Each has a `name`, a `top` and a `height`, and `draw`s one row from `left` for `width` pixels.
export function lanesOf(story, person) {
  const present = story.data.branches.filter((name) => person.rows.some((row) => Object.hasOwn(row.branches, name)));
  // A branch that is alone would only repeat the fused label.
  const branches = present.length > 1 ? present : [];
  const lanes = [
    { name: "label", fused: true, height: 28, draw: (...at) => labelled(story, ...at) },
    ...branches.map((name) => ({ name, height: 15, draw: (...at) => branch(story, name, ...at) })),
    ...story.data.scales.map(([name, limits], index) => ({ name, height: 20, ruled: true, draw: (...at) => rated(index, limits, ...at) })),
    ...(person.rows.some((row) => row.events?.length) ? [{ name: "events", height: 13, draw: events }] : []),
  ];
  lanes.reduce((top, lane) => (lane.top = top) + lane.height + GAP, 0);
  return lanes;
}

export function drawPerson(canvas, story, person, view) {
  const { pen, width } = fitted(canvas), x = (time) => width * (time - view.start) / view.length;
  const shown = person.rows.filter((row) => row.end > view.start && row.start < view.start + view.length);
  for (const lane of lanesOf(story, person)) {
    fill(pen, TROUGH, 0, lane.top, width, lane.height);
    if (lane.ruled) fill(pen, RULE, 0, lane.top + lane.height / 2, width, 1);
    for (const row of shown) {
      if (row.mark === "unusable" && !lane.fused) continue;
      const left = Math.max(x(row.start), 0), length = Math.min(x(row.end), width) - left;
      lane.draw(pen, row, left, length > 4 ? length - 1 : length, lane, x);
    }
  }
}

export function drawOverview(canvas, story) {
  const { pen, width, height } = fitted(canvas), scale = width / story.data.seconds, each = height / story.people.length;
  story.people.forEach(({ rows }, index) => {
    for (const { start, end, label } of rows) {
      fill(pen, story.colours.get(label) ?? RULE, start * scale, index * each, (end - start) * scale, each);
    }
  });
}

// The strip along the bottom is as long as the model is sure.
function labelled(story, pen, row, left, width, { top, height }) {
  const colour = story.colours.get(row.label) ?? RULE;
  fill(pen, `${colour}70`, left, top, width, height);
  if (row.label) fill(pen, colour, left, top + height - 6, width * (width < 8 ? 1 : row.confidence ?? 1), 6);
  if (!row.label && row.mark !== "unusable") return;
  const words = verdict(row), short = words.replace(/ \d+%$/, "");
  const cut = [3, 2].map((letters) => short.slice(0, letters + (row.mark ? 2 : 0)));
  write(pen, [words, short, ...cut, row.mark ? short[0] : ""], left, width, top + 12, "600 12px");
}

// A label that differs from that of the row's first branch is marked.
function branch(story, name, pen, { branches }, left, width, { top, height }) {
  if (!Object.hasOwn(branches, name)) return;
  const label = branches[name], first = story.data.branches.find((other) => Object.hasOwn(branches, other));
  fill(pen, `${story.colours.get(label)}70`, left, top, width, height);
  const sign = label === branches[first] ? "" : "≠ ";
  write(pen, [sign + label, sign + label.slice(0, 3), label.slice(0, 2)], left, width, top + 8, "11px");
}

function rated(index, [low, high], pen, { ratings }, left, width, { top, height }) {
  if (ratings[index] === null) return;
  const y = top + height * (high - ratings[index]) / (high - low), middle = top + height / 2;
  fill(pen, "#8792a8", left, Math.min(y, middle), width, Math.max(Math.abs(y - middle), 1));
}

function events(pen, row, left, width, { top }, x) {
  for (const [kind, time] of row.events) {
    if (width >= 8) write(pen, [eventSign(kind)], x(time) - 8, 20, top + 7, "600 12px");
    else if (kind !== "blink") fill(pen, INK, x(time), top + 4, 0.5, 5);
  }
}

function fitted(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas, pen = canvas.getContext("2d");
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  pen.scale(devicePixelRatio, devicePixelRatio);
  return { pen, width, height };
}

function fill(pen, colour, ...rectangle) {
  pen.fillStyle = colour;
  pen.fillRect(...rectangle);
}

// The first of the `choices` that fits.
function write(pen, choices, left, width, y, font) {
  if (width < 12) return;
  Object.assign(pen, { font: `${font} system-ui, sans-serif`, fillStyle: INK, textBaseline: "middle" });
  pen.fillText(choices.find((words) => pen.measureText(words).width <= width - 4) ?? "", left + 3, y);
}
