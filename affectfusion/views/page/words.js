// Formatting numbers, times and rows as text. The studio uses this module too.

/** 0.25 as "25%". */
export const percent = (share) => `${Math.round(100 * share)}%`;

/** 0.5 as "+0.50". */
export const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;

/** A count with its noun, which must have a regular plural: "1 page", "2 pages". */
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** The text with a capital first letter. */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Seconds as "1:05.3", or from an hour on, as "1:01:05.3". */
export function clock(seconds, { tenths = true } = {}) {
  const totalTenths = Math.round(10 * seconds), pad = (number) => String(number).padStart(2, "0");
  const hours = Math.floor(totalTenths / 36000), minutes = Math.floor(totalTenths / 600) % 60;
  const leading = hours ? `${hours}:${pad(minutes)}` : minutes;
  const whole = `${leading}:${pad(Math.floor(totalTenths / 10) % 60)}`;
  return tenths ? `${whole}.${totalTenths % 10}` : whole;
}

/** A row's times, as "0:01.0–0:04.5". */
export const timeRange = ({ start, end }) => `${clock(start)}–${clock(end)}`;

/** The sign for each `mark` of a row, which says what the user did to it. */
export const MARK_SIGNS = { relabelled: "✎", coded: "✎", confirmed: "✓", unusable: "✕", moved: "↹", conflict: "!" };

/** The sign for each kind of event. */
export const EVENT_SIGNS = { nod: "↕", shake: "↔", blink: "·", micro: "◆" };

/** The sign for an event, by the first word of its kind. */
export const eventSign = (kind) => EVENT_SIGNS[kind.split(" ")[0]] ?? "•";

/** A row's label, with the sign of its mark and the model's confidence where it has those. */
export function verdict(row) {
  if (row.mark === "unusable" || row.mark === "conflict") return `${MARK_SIGNS[row.mark]} ${row.mark}`;
  if (!row.label) return row.probabilities ? "nothing read" : "not coded";
  const sign = row.mark ? `${MARK_SIGNS[row.mark] ?? "✎"} ` : "";
  const confidence = row.confidence === undefined ? "" : ` ${percent(row.confidence)}`;
  return `${sign}${row.label}${confidence}`;
}
