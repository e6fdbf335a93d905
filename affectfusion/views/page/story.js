// The recording's rows and people, with whatever has been corrected.
const STRONGEST = 8, OF_ONE_KIND = 2;

export class Story {
  constructor(data) {
    this.data = data;
    this.colours = new Map(data.labels);
    this.labels = [...this.colours.keys()];
    // The branches' names in a phrase, as in "face and voice".
    this.branchesInWords = new Intl.ListFormat("en-GB").format(data.branches);
    this.take(data.review?.state ?? { changes: {}, people: data.people });
  }

  // `state` is what the server says differs from the results.
  take(state) {
    this.state = state;
    this.rows = this.data.rows.map((scored, index) => {
      const row = { ...scored, ...state.changes[index], index, scored };
      const models = row.label && row.mark !== "relabelled";
      return { branches: {}, ...row, confidence: models ? row.chances?.[this.labels.indexOf(row.label)] : undefined };
    });
    const byPerson = Map.groupBy(this.rows, (row) => row.person);
    this.people = state.people.map((person) => ({ ...person, rows: byPerson.get(person.name) }));
    this.titles = new Map(this.people.map(({ name, title }) => [name, title]));
    const usable = this.rows.filter((row) => row.mark !== "unusable");
    this.disagreements = usable.filter(disagrees);
    this.strongest = strongest(usable);
  }

  at(time) {
    const last = time >= this.data.seconds;
    return this.rows.filter(({ start, end }) => start <= time && (time < end || (last && end > time - 0.2)));
  }
}

// A row's `branches` map the name of each branch that did not abstain to the label that it gives alone.
const disagrees = ({ branches }) => new Set(Object.values(branches)).size > 1;

// Each branch with its label, as in "face: anger".
export const branchVerdicts = ({ branches }, names) => names.filter((name) => Object.hasOwn(branches, name)).map((name) => `${name}: ${branches[name]}`);

// The face's x, y, width and height, in pixels.
export const boxAt = ({ moves }, time) => (moves.findLast(([since]) => since <= time) ?? moves[0])?.slice(1);

// The surest that are not neutral, and not all of one person and label.
function strongest(rows) {
  const sure = rows.filter((row) => row.confidence && row.label !== "neutral").sort((a, b) => b.confidence - a.confidence);
  const kinds = Map.groupBy(sure, (row) => `${row.label} ${row.person}`);
  const varied = new Set([...kinds.values()].flatMap((own) => own.slice(0, OF_ONE_KIND)));
  return sure.filter((row) => varied.has(row)).slice(0, STRONGEST);
}
