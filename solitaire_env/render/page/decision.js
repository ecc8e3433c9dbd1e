// The panel about the next move: the agent's probabilities, what the played move cost, and the game's costliest moves.

const MISTAKES_LISTED = 6;
const NEEDED_SIGHT = "To be sure of avoiding it took sight of the stock.";
const ENDINGS = { won: "The game is won", lost: "The game is lost", unfinished: "The game stops here" };

function percent(probability) {
  if (probability > 0 && probability < 0.005) return "<1%";
  return `${Math.round(100 * probability)}%`;
}

class Decision {
  /** When the user picks a costly move, `go` gets the number of moves before it. `showTable` follows any pick. */
  constructor(element, data, table, go, showTable) {
    this.data = data;
    this.showTable = showTable;
    this.table = table;
    this.heading = element.querySelector(".decision h2");
    this.list = element.querySelector(".moves");
    this.verdict = element.querySelector(".verdict");
    // There is room for the game's longest list, so that nothing below it jumps from move to move.
    element.style.setProperty("--rows", data.frames.reduce((most, frame) => Math.max(most, frame.moves.length), 1));

    const goOnClick = (button, count) => {
      button.addEventListener("click", () => {
        go(count);
        showTable();
      });
    };
    this.buttons = new Map();
    for (const count of data.mistakes.slice(0, MISTAKES_LISTED)) {
      const { costWords, costFigure } = data.frames[count];
      const title = `It cost ${costWords}`;
      const button = html("button", { title }, `move ${count + 1}`, html("b", {}, `−${costFigure}`));
      goOnClick(button, count);
      this.buttons.set(count, button);
    }
    this.lossButton = element.querySelector(".loss button");
    if (data.losingMove >= 0) {
      const { played, neededSight } = data.frames[data.losingMove];
      const excuse = neededSight && html("span", { class: "faint" }, NEEDED_SIGHT);
      fill(this.lossButton, {}, [html("span", {}, `move ${data.losingMove + 1}, ${played}`), excuse]);
      goOnClick(this.lossButton, data.losingMove);
      element.style.setProperty("--loss-lines", neededSight ? 4 : 2);
    }
    const none = html("span", { class: "faint" }, `None cost as much as ${data.minCostly} cards.`);
    element.querySelector(".worst").append(...(this.buttons.size ? this.buttons.values() : [none]));
  }

  draw(count) {
    const frame = this.data.frames[count];
    const isCostly = frame.cost !== undefined || Boolean(frame.winning);
    const hasProbabilities = frame.moves.some((move) => move.probability !== undefined);
    this.heading.replaceChildren(
      html("span", {}, frame.played ? `Next: move ${count + 1}` : ENDINGS[this.data.result]),
      html("span", { class: "agent", title: this.data.agent }, hasProbabilities && this.data.agent),
    );

    const named = (name) => frame.moves.find((move) => move.name === name);
    const better = frame.winning ?? frame.best;
    this.arrows = isCostly ? [[named(frame.played), "costly"], [named(better), "best"]] : [];
    this.list.replaceChildren(...frame.moves.map((move) => this.row(frame, move, isCostly)));
    this.pick(null);
    this.verdict.replaceChildren(...this.sentences(frame));
    this.lossButton.setAttribute("aria-current", count === this.data.losingMove);
    for (const [before, button] of this.buttons) button.setAttribute("aria-current", before === count);
  }

  /** Draw the position's own arrows, and that of `move` unless it is null or among them. */
  point(move) {
    const isExtra = move && !this.arrows.some(([shown]) => shown === move);
    this.table.point(isExtra ? [...this.arrows, [move, "pointed"]] : this.arrows);
  }

  /** Keep the arrow of `move` until another is picked. */
  pick(move) {
    this.picked = move;
    this.point(move);
    for (const row of this.list.children) row.setAttribute("aria-current", row.dataset.move === move?.name);
  }

  /** One move of the list. Its arrow shows while the mouse is on it, and after a click, a tap or the Tab key. */
  row(frame, move, isCostly) {
    const card = frame.piles[move.source].at(-1);
    const tag = (className, text) => html("span", { class: `tag ${className}`, title: text }, text);
    const row = html(
      "li",
      { "data-move": move.name, tabindex: 0, style: `--share: ${100 * (move.probability ?? 0)}%` },
      card ? cardChip(card) : html("span", { class: "chip turn" }),
      html("span", { class: "name" }, move.name),
      move.name === frame.played && tag(isCostly ? "played costly" : "played", "played"),
      move.name === frame.best && !frame.tied && tag("best", "best"),
      move.name === frame.winning && tag("winning", "wins"),
      move.name === frame.chosen && tag("chosen", this.data.agent),
      move.probability !== undefined && html("span", { class: "probability" }, percent(move.probability)),
    );
    row.addEventListener("pointerenter", () => this.point(move));
    row.addEventListener("pointerleave", () => this.point(this.picked));
    row.addEventListener("focus", () => this.pick(move));
    row.addEventListener("blur", () => this.pick(null));
    row.addEventListener("click", () => {
      this.pick(move);
      this.showTable();
    });
    return row;
  }

  sentences({ played, best, tied, cost, costWords, outlook, home, winning, neededSight }) {
    const faint = (text) => html("span", { class: "faint" }, text);
    if (!played) return [faint(`${home} of ${this.data.cards} cards are home.`)];
    const lines = [];
    if (winning) {
      lines.push(html("strong", { class: "costly" }, `${played} lost the game: ${winning} could still win.`));
      if (neededSight) lines.push(faint(`Knowing that took sight of the stock.${best ? " Without it:" : ""}`));
    }
    if (best) {
      let verdict = `${played} costs ${costWords ?? "nothing"}.`;
      if (played === best && !tied) verdict = `${played} is the best move.`;
      lines.push(html("strong", { class: cost ? "costly" : "" }, verdict), faint(`Best play: ${outlook} home.`));
    }
    return lines;
  }
}
