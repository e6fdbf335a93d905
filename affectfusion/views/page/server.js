// Requests to the local server, whose errors have messages for the user. The studio uses this module too.

// The server ignores a request that reaches it later than this, so a failed edit is not saved afterwards.
const REQUEST_LIFETIME_MS = 4000;
const RESPONSE_TIMEOUT_MS = 8000;
const STOPPED_MESSAGE = "affectfusion has stopped. Start it again, and this page goes on.";
const TIMEOUT_MESSAGE = "affectfusion does not answer. It may be paused or very busy.";

/** The time after which the server should ignore a message sent now, in milliseconds since the epoch. */
export const deadline = () => Date.now() + REQUEST_LIFETIME_MS;

/** Send `content` as JSON, and return the JSON of the response. */
export async function ask(path, method = "GET", content = undefined) {
  const headers = { "X-Until": deadline(), "Content-Type": "application/json" };
  try {
    const response = await fetch(path, { method, headers, body: JSON.stringify(content), signal: AbortSignal.timeout(RESPONSE_TIMEOUT_MS) });
    return parseResponse(response.status, await response.text());
  } catch (error) {
    if (error.name === "TimeoutError" || error.name === "AbortError") throw new Error(TIMEOUT_MESSAGE);
    throw error instanceof TypeError ? new Error(STOPPED_MESSAGE) : error;
  }
}

/** Upload a file, and call `onProgress` with the share sent. It uses XMLHttpRequest, as fetch reports no progress. */
export function upload(path, file, onProgress = () => {}, signal = undefined) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", `${path}?name=${encodeURIComponent(file.name)}${file.own ? "&own=true" : ""}`);
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    request.onload = () => resolve(request);
    request.onabort = () => reject(new Error("Cancelled."));
    request.onerror = () => file.slice(0, 1).arrayBuffer()
      .then(() => reject(new Error(STOPPED_MESSAGE)), () => reject(new Error("The file cannot be read.")));
    signal?.addEventListener("abort", () => request.abort());
    request.send(file);
  }).then(({ status, responseText }) => parseResponse(status, responseText));
}

/**
 * Call `onFiles` with the files that are dropped anywhere on the page. Those from within dropped
 * folders have `inFolder`. Without this, the browser would leave the page to show a dropped file.
 */
export function onDrop(onFiles) {
  const hover = (over) => (event) => { event.preventDefault(); document.body.classList.toggle("over", over); };
  document.addEventListener("dragover", hover(true));
  document.addEventListener("dragleave", hover(false));
  document.addEventListener("drop", async (event) => {
    hover(false)(event);
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const dropped = items.map((item) => (item.webkitGetAsEntry()?.isDirectory ? filesIn(item.webkitGetAsEntry()) : item.getAsFile()));
    if (dropped.length) onFiles((await Promise.all(dropped)).flat());
  });
}

// The files within a dropped folder at any depth, in the order of their names, without hidden ones.
async function filesIn(entry) {
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile) return new Promise((resolve) => entry.file((file) => resolve([Object.assign(file, { inFolder: true })]), () => resolve([])));
  const reader = entry.createReader(), entries = [];
  // The reader gives up to a hundred entries at a time, and an empty batch at the end.
  const readBatch = () => new Promise((resolve) => reader.readEntries(resolve, () => resolve([])));
  for (let batch = await readBatch(); batch.length; batch = await readBatch()) entries.push(...batch);
  entries.sort((a, b) => a.name.localeCompare(b.name));
  return (await Promise.all(entries.map(filesIn))).flat();
}

function parseResponse(status, text) {
  if (status >= 500) throw new Error("affectfusion failed at this. Its terminal says why.");
  const answer = JSON.parse(text);
  if (status < 400) return answer;
  throw new Error(typeof answer.detail === "string" ? answer.detail : "affectfusion cannot take that.");
}
