// The panel about the next move: the agent's probabilities, the judge's verdict, and the game's costliest moves.

const MISTAKES_LISTED = 6;
const ENDINGS = { won: "The game is won", lost: "The game is lost", unfinished: "The game stops here" };

function percent(probability) {
  if (probability > 0 && probability < 0.005) return "<1%";
  return `${Math.round(100 * probability)}%`;
}

class Decision {
  /** `go` is called with the number of moves played before a mistake that the user picks. */
  constructor(element, data, table, go) {
    this.data = data;
    this.table = table;
    this.heading = element.querySelector(".decision h2");
    this.list = element.querySelector(".moves");
    this.verdict = element.querySelector(".verdict");
    // There is room for the game's longest list, so that nothing below it jumps from move to move.
    element.style.setProperty("--rows", data.frames.reduce((most, frame) => Math.max(most, frame.moves.length), 1));

    this.buttons = new Map();
    for (const count of data.mistakes.slice(0, MISTAKES_LISTED)) {
      const { cost, exact } = data.frames[count];
      const title = `It cost ${inCards(cost, exact)}`;
      const button = html("button", { title }, `move ${count + 1}`, html("b", {}, `−${figure(cost, exact)}`));
      button.addEventListener("click", () => go(count));
      this.buttons.set(count, button);
    }
    const none = html("span", { class: "faint" }, `None cost as much as ${data.costly} cards.`);
    element.querySelector(".worst").append(...(this.buttons.size ? this.buttons.values() : [none]));
  }

  draw(count) {
    const frame = this.data.frames[count];
    const isCostly = frame.cost >= this.data.costly;
    const hasProbabilities = frame.moves.some((move) => move.probability !== undefined);
    this.heading.replaceChildren(
      html("span", {}, frame.played ? `Next: move ${count + 1}` : ENDINGS[this.data.result]),
      html("span", { class: "agent", title: this.data.agent }, hasProbabilities && this.data.agent),
    );

    const named = (name) => frame.moves.find((move) => move.name === name);
    const arrows = isCostly ? [[named(frame.played), "costly"], [named(frame.best), "best"]] : [];
    this.table.point(arrows);
    this.list.replaceChildren(...frame.moves.map((move) => this.row(frame, move, isCostly, arrows)));
    this.verdict.replaceChildren(...this.sentences(frame, this.data.expected[count], isCostly));
    for (const [before, button] of this.buttons) button.setAttribute("aria-current", before === count);
  }

  /** One move of the list. Pointing at it adds its arrow to those that the position has. */
  row(frame, move, isCostly, arrows) {
    const card = frame.piles[move.source].at(-1);
    const tag = (className, text) => html("span", { class: `tag ${className}`, title: text }, text);
    const row = html(
      "li",
      { "data-move": move.name, style: `--share: ${100 * (move.probability ?? 0)}%` },
      card ? cardChip(card) : html("span", { class: "chip turn" }),
      html("span", { class: "name" }, move.name),
      move.name === frame.played && tag(isCostly ? "played costly" : "played", "played"),
      move.name === frame.best && tag("best", "best"),
      move.name === frame.chosen && tag("chosen", this.data.agent),
      move.probability !== undefined && html("span", { class: "probability" }, percent(move.probability)),
    );
    if (!arrows.some(([shown]) => shown === move)) {
      row.addEventListener("pointerenter", () => this.table.point([...arrows, [move, "pointed"]]));
      row.addEventListener("pointerleave", () => this.table.point(arrows));
    }
    return row;
  }

  sentences({ played, best, cost, exact, home }, expected, isCostly) {
    if (!played) return [html("span", { class: "faint" }, `${home} of ${this.data.cards} cards are home.`)];
    if (!best) return [];
    let verdict = `${played} costs ${inCards(cost, exact)}.`;
    if (played === best) verdict = `${played} is the best move.`;
    else if (Number(figure(cost, exact)) === 0) verdict = `${played} is as good as the best.`;
    const outlook = exact ? "Best play ends with" : "The judge expects";
    return [
      html("strong", { class: isCostly ? "costly" : "" }, verdict),
      html("span", { class: "faint" }, `${outlook} ${figure(expected, exact)} cards home.`),
    ];
  }
}
