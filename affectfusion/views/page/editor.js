// Sending the user's edits to the server. The page shows an edit only once it has been saved.
import { html, nothing } from "lit-html";
import { ask } from "server";

// How long to wait before asking again for the state, when the server does not answer.
const RETRY_MS = 2000;

/** The editing commands of a review. Their requests are sent one at a time, in order. */
export class Editor {
  status = "";
  failed = false;
  // What the naming dialog asks about: the person's `title`, and whether it renames them `everywhere`.
  #naming = null;
  // The place in the server's review queue of the row that was visited last.
  #rank = -1;
  #requests = Promise.resolve();
  // How many presses of "next" still wait for their answer.
  #pendingNext = 0;
  #retryTimer = 0;

  constructor(page) {
    this.page = page;
    this.review = page.data.review;
    this.query = this.review.blind ? "blind=true" : "";
    addEventListener("focus", () => this.#refresh());  // Another tab may have changed something.
  }

  /** Play the row that the address names, as a link from another recording's page does. */
  followLink() {
    const parameters = new URLSearchParams(location.hash.slice(1));
    const row = this.page.results.rows[parameters.get("row")];
    this.#rank = Number(parameters.get("rank") ?? -1);
    if (row) this.page.play(row);
  }

  label(label) { this.edit({ label }); }
  confirm() { this.edit((row) => (row.label && !this.review.blind ? { label: row.label } : null)); }
  toggleUnusable() { this.edit((row) => ({ unusable: row.mark !== "unusable" })); }

  /**
   * Save a change to the chosen row: the fields of an `Edit`, or a function from the row to those.
   * Keys may come faster than answers. The change is for the row that was chosen when the key was
   * pressed, or, if a "next" was still waiting then, for the row that this leads to.
   */
  edit(change) {
    const chosenIndex = this.page.row?.index, followsNext = this.#pendingNext > 0;
    this.#enqueue("Not saved.", async () => {
      const row = followsNext ? this.page.row : this.page.results.rows[chosenIndex];
      if (!row) return;
      const fields = typeof change === "function" ? change(row) : change;
      if (fields) this.#applyState(await ask(`edits?${this.query}`, "POST", { row: row.index, ...fields }), "Saved.");
    });
  }

  /** Undo the last edit, or `redo` it, and go to its row. */
  undo(redo = false) {
    this.#enqueue("", async () => {
      const state = await ask(`undo?again=${redo}&${this.query}`, "POST");
      this.#applyState(state, redo ? "Redone." : "Undone.");
      this.#goTo(state, { play: false });
    });
  }

  /** Play the next unchecked row of the review queue, which may be in another recording. */
  next() {
    this.#pendingNext++;
    this.#enqueue("", async () => {
      const position = await ask(`next?after=${this.#rank}&${this.query}`).finally(() => this.#pendingNext--);
      if (position.row === undefined) return this.#setStatus("Every segment has been checked.");
      this.#rank = position.rank;
      this.#setStatus("");
      await this.#goTo(position, { play: true });
    });
  }

  /** Open the dialog that gives the chosen row to another person, or renames its person `everywhere`. */
  askName(everywhere) {
    if (!this.page.row) return;
    this.page.player.pause();
    this.#naming = { everywhere, title: this.page.results.titles.get(this.page.row.person) };
    this.page.render();
    document.querySelector("#naming").showModal();
    Object.assign(document.querySelector("#name"), { value: "" }).focus();
  }

  toolbar() {
    const { undo, redo } = this.page.results.state;
    return html`<div id="work" class="tools">
      <button class="primary" @click=${() => this.next()}><kbd>N</kbd>${this.review.blind ? "Next to code" : "Next least certain"}</button>
      <button ?disabled=${!undo} @click=${() => this.undo()}><kbd>Z</kbd>Undo</button>
      <button ?disabled=${!redo} @click=${() => this.undo(true)}>Redo</button>
      <p id="status" role="status" class=${this.failed ? "warning" : "muted"}>${this.status}</p>
    </div>`;
  }

  namingDialog() {
    if (!this.#naming) return nothing;
    const { everywhere, title } = this.#naming;
    const close = () => document.querySelector("#naming").close();
    const save = (person) => { close(); this.edit({ person, everywhere }); };
    const others = this.page.results.people.filter((person) => person.title !== title);
    return html`<dialog id="naming" aria-labelledby="asking">
      <form @submit=${(event) => { event.preventDefault(); save(event.target.elements.name.value); }}>
        <h2 id="asking">${everywhere ? `Who is ${title}?` : "Whose is this segment?"}</h2>
        <p class="tools"><label>Name <input id="name" name="name" required maxlength="80" autocomplete="off"></label><button class="primary">Save</button></p>
        <p class="tools">${others.map((other) => html`<button type="button" @click=${() => save(other.name)}>${everywhere ? "The same as " : ""}${other.title}</button>`)}
          <button type="button" @click=${close}><kbd>Esc</kbd>Cancel</button></p>
      </form></dialog>`;
  }

  #goTo({ number, row: rowIndex, rank = this.#rank }, { play }) {
    if (number !== this.review.number) {
      location.assign(`../${number}/?${this.query}#row=${rowIndex}&rank=${rank}`);
      // Later keys must not edit this recording while the browser is leaving it.
      return new Promise((resolve) => addEventListener("pageshow", resolve, { once: true }));
    }
    const row = this.page.results.rows[rowIndex];
    return play ? this.page.play(row) : this.page.choose(row, row.start);
  }

  // Run `request` after those before it. If it fails, the status shows `failure` and the reason.
  #enqueue(failure, request) {
    this.#requests = this.#requests.then(request).catch((error) => {
      // The reason gets a capital, unless it begins with the program's name or with a path.
      const reason = error.message.replace(/^(?!affectfusion|\S*[/\\])./, (first) => first.toUpperCase());
      this.#setStatus(`${failure} ${reason}`, true);
      this.#refresh();
    });
  }

  // Fetch the state anew, and keep trying until the server answers.
  #refresh() {
    clearTimeout(this.#retryTimer);
    this.#requests = this.#requests.then(async () => {
      this.page.results.update(await ask(`state?${this.query}`));
      if (this.page.player.missing) this.page.player.open();
      this.page.render();
    }).catch(() => { this.#retryTimer = setTimeout(() => this.#refresh(), RETRY_MS); });
  }

  #applyState(state, status) {
    this.page.results.update(state);
    this.#setStatus(status);
  }

  #setStatus(status, failed = false) {
    Object.assign(this, { status, failed });
    this.page.render();
  }
}
