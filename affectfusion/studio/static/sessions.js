// The list of live sessions whose results are kept on disk.
import { byId } from "./dom.js";
import { ask } from "./page/server.js";
import { html, render } from "./page/vendor/lit-html.js";

/** List the sessions by name, each with a download link and a button that deletes it and calls `refresh()`. */
export function showSessions(names, refresh) {
  const url = (name) => `sessions/${encodeURIComponent(name)}`;
  function remove(name) {
    if (confirm(`Delete the results of ${name}?`)) ask(url(name), "DELETE").catch((error) => alert(error.message)).then(refresh);
  }
  render(names.map((name) => html`<li><b>${name}</b>
    <div class="tools"><a href=${url(name)}>Download</a><button @click=${() => remove(name)}>Delete</button></div></li>`), byId("sessions"));
}
