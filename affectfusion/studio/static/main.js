// The studio's two places, and the server's state, which both show.
import { filesPlace } from "./files.js";
import { livePlace } from "./live.js";
import { ask } from "./page/server.js";
import { $ } from "./scene.js";
import { showSessions } from "./sessions.js";

const POLL_MS = 700;
const about = await ask("about");
const showProfile = livePlace(about, refresh), showFiles = filesPlace(about, refresh);
let asked = 0, shown = 0;

async function refresh() {
  const turn = ++asked;
  try {
    const { profile, files, sessions } = await ask("state");
    if (turn < shown) return;  // A slow answer must not replace a later one.
    shown = turn;
    showProfile(profile);
    showFiles(files);
    showSessions(sessions, refresh);
    $("trouble").textContent = "";
  } catch (error) {
    $("trouble").textContent = error.message;
  }
}

function showPlace() {
  for (const place of ["live", "files"]) {
    const here = (location.hash === "#files") === (place === "files");
    $(`${place}-place`).hidden = !here;
    document.querySelector(`nav [href="#${place}"]`).ariaCurrent = here ? "page" : null;
  }
}

for (const code of document.querySelectorAll(".folder")) code.textContent = about.folder;
addEventListener("hashchange", showPlace);
showPlace();
await refresh();
document.body.dataset.ready = "";
for (;;) await new Promise((resolve) => setTimeout(resolve, POLL_MS)).then(refresh);
