// The page's data model: a recording's rows and people, with the corrections applied.

// The list of the strongest moments has at most this many rows.
const MAX_STRONGEST = 8;
// Of those, at most this many have the same person and label.
const MAX_PER_PERSON_AND_LABEL = 2;
// At the recording's end, a row still counts as current if it ended this recently, in seconds.
const END_TOLERANCE_S = 0.2;

/**
 * The results that `views/contents.py` describes, and in a review, the state of `review/state.py`.
 *
 * There are two lists of rows. `rows` has one for each scored row: these are chosen and edited.
 * `shownRows` is what the export has: where edits have laid one person's rows over each other, it
 * has the joined stretches in their place. Each row of either list has `sources`, the indices in
 * `rows` of those that it stands for.
 */
export class Results {
  constructor(data) {
    this.data = data;
    this.colours = new Map(data.labels);
    this.labels = [...this.colours.keys()];
    // The branches' names in a phrase, as in "face and voice".
    this.branchesInWords = new Intl.ListFormat("en-GB").format(data.branches);
    this.update(data.review?.state ?? { changes: {}, joined: [], people: data.people });
  }

  /** Apply the server's `state`, which has all that differs from the scored results. */
  update(state) {
    this.state = state;
    this.rows = this.data.rows.map((scored, index) => this.#withConfidence({ ...scored, ...state.changes[index], index, scored, sources: [index] }));
    this.joined = state.joined.map((stretch) => this.#withConfidence(stretch));
    const replaced = new Set(this.joined.flatMap((stretch) => stretch.sources));
    this.shownRows = [...this.rows.filter((row) => !replaced.has(row.index)), ...this.joined];
    if (this.joined.length) this.shownRows.sort((a, b) => a.start - b.start || a.sources[0] - b.sources[0]);

    const rowsByPerson = Map.groupBy(this.rows, (row) => row.person);
    const shownByPerson = Map.groupBy(this.shownRows, (row) => row.person);
    this.people = state.people.map((person) => ({ ...person, rows: rowsByPerson.get(person.name), shownRows: shownByPerson.get(person.name) }));
    this.titles = new Map(this.people.map(({ name, title }) => [name, title]));
    const usable = this.shownRows.filter((row) => row.mark !== "unusable");
    this.disagreements = usable.filter(branchesDisagree);
    this.strongest = strongestMoments(usable);
  }

  /** Those of `rows` that cover a time, in seconds. */
  at(time, rows = this.rows) {
    const atEnd = time >= this.data.seconds;
    return rows.filter(({ start, end }) => start <= time && (time < end || (atEnd && end > time - END_TOLERANCE_S)));
  }

  /** The editable rows that a shown row stands for, with `preferred` first if it is one of them. */
  sourcesOf(shownRow, preferred) {
    const sources = shownRow.sources.map((index) => this.rows[index]);
    return sources.includes(preferred) ? [preferred, ...sources.filter((row) => row !== preferred)] : sources;
  }

  // A label that the user gave has no confidence. A blind page is sent no `branches`.
  #withConfidence(row) {
    const fromModel = row.label && row.mark !== "relabelled";
    return { branches: {}, ...row, confidence: fromModel ? row.probabilities?.[this.labels.indexOf(row.label)] : undefined };
  }
}

// A row's `branches` map the name of each branch that did not abstain to the label that it gives alone.
const branchesDisagree = ({ branches }) => new Set(Object.values(branches)).size > 1;

/** Each of a row's branches with its label, as in "face: anger", in the order of `names`. */
export const branchVerdicts = ({ branches }, names) => names.filter((name) => Object.hasOwn(branches, name)).map((name) => `${name}: ${branches[name]}`);

/** The x, y, width and height of a row's face at a time, in pixels; undefined if it has no face. */
export const boxAt = ({ moves }, time) => (moves.findLast(([since]) => since <= time) ?? moves[0])?.slice(1);

// The most confident rows that are not neutral, with only a few for each person and label.
function strongestMoments(rows) {
  const ranked = rows.filter((row) => row.confidence && row.label !== "neutral").sort((a, b) => b.confidence - a.confidence);
  const groups = Map.groupBy(ranked, (row) => `${row.label} ${row.person}`);
  const eligible = new Set([...groups.values()].flatMap((group) => group.slice(0, MAX_PER_PERSON_AND_LABEL)));
  return ranked.filter((row) => eligible.has(row)).slice(0, MAX_STRONGEST);
}
