// The live results that are kept on disk.
import { ask } from "./page/server.js";
import { html, render } from "./page/vendor/lit-html.js";
import { $ } from "./scene.js";

export function showSessions(names, refresh) {
  const address = (name) => `sessions/${encodeURIComponent(name)}`;
  const remove = (name) => confirm(`Delete the results of ${name}?`) && ask(address(name), "DELETE").catch((error) => alert(error.message)).then(refresh);
  render(names.map((name) => html`<li><b>${name}</b>
    <div class="tools"><a href=${address(name)}>Download</a><button @click=${() => remove(name)}>Delete</button></div></li>`), $("sessions"));
}
