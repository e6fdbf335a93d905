// The studio's entry point: it sets up the two tabs, switches between them, and polls the server's state.
import { byId } from "./dom.js";
import { setUpFilesTab } from "./files.js";
import { setUpLiveTab } from "./live.js";
import { ask } from "./page/server.js";
import { showSessions } from "./sessions.js";

const POLL_MS = 700;
const config = await ask("about");
const showProfile = setUpLiveTab(config, refresh);
const showFiles = setUpFilesTab(config, refresh);
// Requests are numbered, so that a slow answer does not replace a later one.
let lastRequested = 0, lastShown = 0;

async function refresh() {
  const requestNumber = ++lastRequested;
  try {
    const { profile, files, sessions } = await ask("state");
    if (requestNumber < lastShown) return;
    lastShown = requestNumber;
    showProfile(profile);
    showFiles(files);
    showSessions(sessions, refresh);
    byId("trouble").textContent = "";
  } catch (error) {
    byId("trouble").textContent = error.message;
  }
}

function showCurrentTab() {
  const currentTab = location.hash === "#files" ? "files" : "live";
  for (const tab of ["live", "files"]) {
    byId(`${tab}-tab`).hidden = tab !== currentTab;
    document.querySelector(`nav [href="#${tab}"]`).ariaCurrent = tab === currentTab ? "page" : null;
  }
}

for (const element of document.querySelectorAll(".folder")) element.textContent = config.folder;
addEventListener("hashchange", showCurrentTab);
showCurrentTab();
await refresh();
document.body.dataset.ready = "";
while (true) {
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  await refresh();
}
