// Figures in words.
export const percent = (share) => `${Math.round(100 * share)}%`;
export const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;
export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const sentence = (words) => words.charAt(0).toUpperCase() + words.slice(1);

export function clock(seconds, { tenths = true } = {}) {
  const total = Math.round(10 * seconds), two = (number) => String(number).padStart(2, "0");
  const hours = Math.floor(total / 36000), minutes = Math.floor(total / 600) % 60;
  const whole = `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(Math.floor(total / 10) % 60)}`;
  return tenths ? `${whole}.${total % 10}` : whole;
}

export const MARKS = { relabelled: "✎", coded: "✎", confirmed: "✓", unusable: "✕", moved: "↹" };
export const EVENTS = { nod: "↕", shake: "↔", blink: "·", micro: "◆" };
export const eventSign = (kind) => EVENTS[kind.split(" ")[0]] ?? "•";

// A row's label, with the model's confidence or the sign of who changed it.
export function verdict(row) {
  if (row.mark === "unusable") return `${MARKS.unusable} unusable`;
  if (!row.label) return row.chances ? "nothing read" : "not coded";
  const own = row.confidence === undefined ? "" : ` ${percent(row.confidence)}`;
  return `${row.mark ? `${MARKS[row.mark] ?? "✎"} ` : ""}${row.label}${own}`;
}
