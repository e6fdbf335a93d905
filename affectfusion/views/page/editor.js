// Asking the server for changes. The page shows one only once it is saved.
import { html, nothing } from "lit-html";
import { ask } from "server";

const RETRY_MS = 2000;

export class Editor {
  status = "";
  failed = false;
  #naming = null;
  #rank = -1;
  #queue = Promise.resolve();
  #retry = 0;

  constructor(page) {
    this.page = page;
    this.review = page.data.review;
    this.query = this.review.blind ? "blind=true" : "";
    addEventListener("focus", () => this.#refresh());  // Another tab may have changed something.
  }

  // A link from another recording names a row, and its place in the order of work.
  arrive() {
    const given = new URLSearchParams(location.hash.slice(1)), row = this.page.story.rows[given.get("row")];
    this.#rank = Number(given.get("rank") ?? -1);
    if (row) this.page.play(row);
  }

  label(label) { this.edit({ label }); }
  confirm() { this.edit((row) => (row.label && !this.review.blind ? { label: row.label } : null)); }
  unusable() { this.edit((row) => ({ unusable: row.mark !== "unusable" })); }

  // Keys may come faster than answers, so each waits its turn. It is for the row that was in view,
  // or that a key before it led to.
  edit(change) {
    const seen = this.page.row, led = this.leading;
    this.#inTurn("Not saved.", async () => {
      const row = led ? this.page.row : this.page.story.rows[seen?.index];
      const wanted = row && (typeof change === "function" ? change(row) : change);
      if (wanted) this.#take(await ask(`edits?${this.query}`, "POST", { row: row.index, ...wanted }), "Saved.");
    });
  }

  undo(again = false) {
    this.#inTurn("", async () => {
      const state = await ask(`undo?again=${again}&${this.query}`, "POST");
      this.#take(state, again ? "Redone." : "Undone.");
      this.#go(state, false);
    });
  }

  next() {
    this.leading = (this.leading ?? 0) + 1;
    this.#inTurn("", async () => {
      const found = await ask(`next?after=${this.#rank}&${this.query}`).finally(() => this.leading--);
      if (found.row === undefined) return this.#tell("Every segment has been checked.");
      this.#rank = found.rank;
      this.#tell("");
      await this.#go(found, true);
    });
  }

  askName(everywhere) {
    if (!this.page.row) return;
    this.page.player.pause();
    this.#naming = { everywhere, title: this.page.story.titles.get(this.page.row.person) };
    this.page.show();
    document.querySelector("#naming").showModal();
    Object.assign(document.querySelector("#name"), { value: "" }).focus();
  }

  bar() {
    const { undo, redo } = this.page.story.state;
    return html`<div id="work" class="tools">
      <button class="primary" @click=${() => this.next()}><kbd>N</kbd>${this.review.blind ? "Next to code" : "Next least certain"}</button>
      <button ?disabled=${!undo} @click=${() => this.undo()}><kbd>Z</kbd>Undo</button>
      <button ?disabled=${!redo} @click=${() => this.undo(true)}>Redo</button>
      <p id="status" role="status" class=${this.failed ? "warning" : "muted"}>${this.status}</p>
    </div>`;
  }

  dialog() {
    if (!this.#naming) return nothing;
    const { everywhere, title } = this.#naming, close = () => document.querySelector("#naming").close();
    const call = (person) => { close(); this.edit({ person, everywhere }); };
    const others = this.page.story.people.filter((person) => person.title !== title);
    return html`<dialog id="naming" aria-labelledby="asking">
      <form @submit=${(event) => { event.preventDefault(); call(event.target.elements.name.value); }}>
        <h2 id="asking">${everywhere ? `Who is ${title}?` : "Whose is this segment?"}</h2>
        <p class="tools"><label>Name <input id="name" name="name" required maxlength="80" autocomplete="off"></label><button class="primary">Save</button></p>
        <p class="tools">${others.map((one) => html`<button type="button" @click=${() => call(one.name)}>${everywhere ? "The same as " : ""}${one.title}</button>`)}
          <button type="button" @click=${close}><kbd>Esc</kbd>Cancel</button></p>
      </form></dialog>`;
  }

  #go({ number, row, rank = this.#rank }, play) {
    if (number !== this.review.number) {
      location.assign(`../${number}/?${this.query}#row=${row}&rank=${rank}`);
      return new Promise((resolve) => addEventListener("pageshow", resolve, { once: true }));
    }
    const found = this.page.story.rows[row];
    return play ? this.page.play(found) : this.page.choose(found, found.start);
  }

  #inTurn(failure, work) {
    this.#queue = this.#queue.then(work).catch((error) => {
      this.#tell(`${failure} ${error.message.replace(/^(?!affectfusion|\S*[/\\])./, (first) => first.toUpperCase())}`, true);
      this.#refresh();
    });
  }

  #refresh() {
    clearTimeout(this.#retry);
    this.#queue = this.#queue.then(async () => {
      this.page.story.take(await ask(`state?${this.query}`));
      if (this.page.player.missing) this.page.player.open();
      this.page.show();
    }).catch(() => { this.#retry = setTimeout(() => this.#refresh(), RETRY_MS); });
  }

  #take(state, words) {
    this.page.story.take(state);
    this.#tell(words);
  }

  #tell(status, failed = false) {
    Object.assign(this, { status, failed });
    this.page.show();
  }
}
