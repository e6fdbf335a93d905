// Talking to the local server, with failures in words.
const PATIENCE_MS = 4000, ANSWER_MS = 8000;
const STOPPED = "affectfusion has stopped. Start it again, and this page goes on.";
const SILENT = "affectfusion does not answer. It may be paused or very busy.";

// The server ignores what reaches it after this time.
export const deadline = () => Date.now() + PATIENCE_MS;

export async function ask(path, method = "GET", content = undefined) {
  const headers = { "X-Until": deadline(), "Content-Type": "application/json" };
  try {
    const response = await fetch(path, { method, headers, body: JSON.stringify(content), signal: AbortSignal.timeout(ANSWER_MS) });
    return answerIn(response.status, await response.text());
  } catch (error) {
    if (error.name === "TimeoutError" || error.name === "AbortError") throw new Error(SILENT);
    throw error instanceof TypeError ? new Error(STOPPED) : error;
  }
}

// With XMLHttpRequest, because fetch tells no progress.
export function upload(path, file, onProgress = () => {}, signal = undefined) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", `${path}?name=${encodeURIComponent(file.name)}${file.own ? "&own=true" : ""}`);
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    request.onload = () => resolve(request);
    request.onabort = () => reject(new Error("Cancelled."));
    request.onerror = () => file.slice(0, 1).arrayBuffer()
      .then(() => reject(new Error(STOPPED)), () => reject(new Error("The file cannot be read.")));
    signal?.addEventListener("abort", () => request.abort());
    request.send(file);
  }).then(({ status, responseText }) => answerIn(status, responseText));
}

// Calls `take` with the files that are dropped anywhere on the page, and those within dropped folders,
// which have `inFolder`. Without it, the browser would leave the page to show the file.
export function onDrop(take) {
  const hover = (over) => (event) => { event.preventDefault(); document.body.classList.toggle("over", over); };
  document.addEventListener("dragover", hover(true));
  document.addEventListener("dragleave", hover(false));
  document.addEventListener("drop", async (event) => {
    hover(false)(event);
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const found = items.map((item) => (item.webkitGetAsEntry()?.isDirectory ? within(item.webkitGetAsEntry()) : item.getAsFile()));
    if (found.length) take((await Promise.all(found)).flat());
  });
}

async function within(entry) {
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile) return new Promise((resolve) => entry.file((file) => resolve([Object.assign(file, { inFolder: true })]), () => resolve([])));
  const reader = entry.createReader(), entries = [];
  // It gives a hundred at a time.
  for (let some; (some = await new Promise((resolve) => reader.readEntries(resolve, () => resolve([])))).length;) entries.push(...some);
  entries.sort((a, b) => a.name.localeCompare(b.name));
  return (await Promise.all(entries.map(within))).flat();
}

function answerIn(status, text) {
  if (status >= 500) throw new Error("affectfusion failed at this. Its terminal says why.");
  const answer = JSON.parse(text);
  if (status < 400) return answer;
  const words = typeof answer.detail === "string" ? answer.detail : "affectfusion cannot take that.";
  throw new Error(words);
}
