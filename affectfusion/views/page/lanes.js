// Drawing the rows on canvases, which stay quick however many rows there are.
import { eventSign, verdict } from "words";

// The space between two lanes, in pixels.
const GAP_PX = 2;
const TEXT_COLOUR = "#1d2330";
const BACKGROUND_COLOUR = "#eef0f4";
// The colour of a scale's zero line, and of a row without a label.
const NEUTRAL_COLOUR = "#c3c9d4";

/**
 * List a person's lanes: the fused label, each branch, each scale, and the events. A lane has a
 * `name`, a `top` and a `height` in pixels, and `draw(context, row, left, width, lane, xOf)`.
 */
export function lanesOf(results, person) {
  const present = results.data.branches.filter((name) => person.shownRows.some((row) => Object.hasOwn(row.branches, name)));
  // A branch that is alone would only repeat the fused label.
  const branches = present.length > 1 ? present : [];
  const lanes = [
    { name: "label", fused: true, height: 28, draw: (...rest) => drawLabel(results, ...rest) },
    ...branches.map((name) => ({ name, height: 15, draw: (...rest) => drawBranch(results, name, ...rest) })),
    ...results.data.scales.map(([name, limits], index) => ({ name, height: 20, midline: true, draw: (...rest) => drawRating(index, limits, ...rest) })),
    ...(person.shownRows.some((row) => row.events?.length) ? [{ name: "events", height: 13, draw: drawEvents }] : []),
  ];
  let top = 0;
  for (const lane of lanes) {
    lane.top = top;
    top += lane.height + GAP_PX;
  }
  return lanes;
}

/** Draw a person's lanes, for the times within `view`. */
export function drawPerson(canvas, results, person, view) {
  const { context, width } = resetCanvas(canvas);
  const xOf = (time) => width * (time - view.start) / view.length;
  const visible = person.shownRows.filter((row) => row.end > view.start && row.start < view.start + view.length);
  for (const lane of lanesOf(results, person)) {
    fill(context, BACKGROUND_COLOUR, 0, lane.top, width, lane.height);
    if (lane.midline) fill(context, NEUTRAL_COLOUR, 0, lane.top + lane.height / 2, width, 1);
    for (const row of visible) {
      if (row.mark === "unusable" && !lane.fused) continue;
      const left = Math.max(xOf(row.start), 0), length = Math.min(xOf(row.end), width) - left;
      lane.draw(context, row, left, length > 4 ? length - 1 : length, lane, xOf);
    }
  }
}

/** Draw the whole recording, with one thin band of labels for each person. */
export function drawOverview(canvas, results) {
  const { context, width, height } = resetCanvas(canvas);
  const scale = width / results.data.seconds, bandHeight = height / results.people.length;
  results.people.forEach(({ shownRows }, index) => {
    for (const { start, end, label } of shownRows) {
      fill(context, results.colours.get(label) ?? NEUTRAL_COLOUR, start * scale, index * bandHeight, (end - start) * scale, bandHeight);
    }
  });
}

// The length of the strip along the bar's bottom is the model's confidence.
function drawLabel(results, context, row, left, width, { top, height }) {
  const colour = results.colours.get(row.label) ?? NEUTRAL_COLOUR;
  fill(context, `${colour}70`, left, top, width, height);
  if (row.label) fill(context, colour, left, top + height - 6, width * (width < 8 ? 1 : row.confidence ?? 1), 6);
  if (!row.label && row.mark !== "unusable" && row.mark !== "conflict") return;
  const text = verdict(row), withoutPercent = text.replace(/ \d+%$/, "");
  const abbreviations = [3, 2].map((letters) => withoutPercent.slice(0, letters + (row.mark ? 2 : 0)));
  writeFirstThatFits(context, [text, withoutPercent, ...abbreviations, row.mark ? text[0] : ""], left, width, top + 12, "600 12px");
}

// A label that differs from that of the row's first branch is marked.
function drawBranch(results, name, context, { branches }, left, width, { top, height }) {
  if (!Object.hasOwn(branches, name)) return;
  const label = branches[name], first = results.data.branches.find((other) => Object.hasOwn(branches, other));
  fill(context, `${results.colours.get(label)}70`, left, top, width, height);
  const sign = label === branches[first] ? "" : "≠ ";
  writeFirstThatFits(context, [sign + label, sign + label.slice(0, 3), label.slice(0, 2)], left, width, top + 8, "11px");
}

// A bar from the middle of the scale to the row's rating.
function drawRating(index, [low, high], context, { ratings }, left, width, { top, height }) {
  if (ratings[index] === null) return;
  const y = top + height * (high - ratings[index]) / (high - low), middle = top + height / 2;
  fill(context, "#8792a8", left, Math.min(y, middle), width, Math.max(Math.abs(y - middle), 1));
}

// In a row that is too narrow for signs, each event but a blink is a thin line.
function drawEvents(context, row, left, width, { top }, xOf) {
  for (const [kind, time] of row.events) {
    if (width >= 8) writeFirstThatFits(context, [eventSign(kind)], xOf(time) - 8, 20, top + 7, "600 12px");
    else if (kind !== "blink") fill(context, TEXT_COLOUR, xOf(time), top + 4, 0.5, 5);
  }
}

// Clear a canvas and give it the screen's resolution. It is drawn on in CSS pixels.
function resetCanvas(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas, context = canvas.getContext("2d");
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  context.scale(devicePixelRatio, devicePixelRatio);
  return { context, width, height };
}

function fill(context, colour, ...rectangle) {
  context.fillStyle = colour;
  context.fillRect(...rectangle);
}

function writeFirstThatFits(context, texts, left, width, y, font) {
  if (width < 12) return;
  Object.assign(context, { font: `${font} system-ui, sans-serif`, fillStyle: TEXT_COLOUR, textBaseline: "middle" });
  context.fillText(texts.find((text) => context.measureText(text).width <= width - 4) ?? "", left + 3, y);
}
