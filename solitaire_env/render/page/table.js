// The table: the piles, the whole waste, the last move, and arrows. Lengths are in the units of CARD.

const TABLE_MARGIN = 14;
const COLUMN_WIDTH = CARD.width + 10;
/** The sizes of a card's index, a pile's label and a slip of the waste. A narrow table shrinks, so they grow. */
const WIDE_SIZES = { index: 24, label: 14, slip: 21, pips: true };
const NARROW_SIZES = { index: 36, label: 25, slip: 32, pips: false };
/** A table is narrow when a column has fewer pixels than this. */
const NARROW_COLUMN_PIXELS = 44;
/** The tableau has room for at least so many cards in a pile. */
const MIN_LEVELS = 6;
/** The width of a slip of the waste, for each unit of its height. */
const SLIP_SHAPE = 1.74;
const SLIP_GAP = 2.5;
const LABEL_GAP = 7;
/** How far a mark stands off its card. */
const MARK_GAP = 2;
const SLIDE_MS = 170;

class Table {
  constructor(element, data) {
    this.element = element;
    this.data = data;
    this.width = 2 * TABLE_MARGIN + (data.columns - 1) * COLUMN_WIDTH + CARD.width;
    this.arrows = svg("g", { class: "arrows" });
    this.sizes = null;
    this.fit(Infinity);
  }

  /** Choose the sizes for a table so many pixels wide, and return whether they changed. */
  fit(pixels) {
    const sizes = pixels / this.data.columns < NARROW_COLUMN_PIXELS ? NARROW_SIZES : WIDE_SIZES;
    if (sizes === this.sizes) return false;
    this.sizes = sizes;
    this.labelRoom = sizes.label + 2 * LABEL_GAP;
    const tallest = Math.max(this.mostCards("tableau"), MIN_LEVELS);
    // The height suits the whole game, so that nothing below the table jumps from move to move.
    const tableauBottom = this.corner([0, 1]).y + (tallest - 1) * this.sizes.index + CARD.height;
    this.height = Math.max(tableauBottom, this.placeWasteList(tableauBottom)) + TABLE_MARGIN;
    this.element.setAttribute("viewBox", `0 0 ${this.width} ${this.height}`);
    return true;
  }

  /** The most cards that a pile of the zone ever holds in this game. */
  mostCards(zone) {
    const sizes = (frame) => frame.piles.map((cards, pile) => (this.data.piles[pile].zone === zone ? cards.length : 0));
    return this.data.frames.reduce((most, frame) => Math.max(most, ...sizes(frame)), 0);
  }

  /** Put the list of the waste in the free room under the reserve, or else under the tableau. Returns its bottom. */
  placeWasteList(tableauBottom) {
    const reserve = this.data.piles.find((pile) => pile.zone === "reserve");
    const { x, y } = this.corner(reserve ? reserve.cell : [0, 1]);
    const top = (reserve ? y + CARD.height : tableauBottom) + this.labelRoom + this.sizes.label / 2;
    const across = this.sizes.slip * SLIP_SHAPE + SLIP_GAP;
    const down = this.sizes.slip + SLIP_GAP;
    const perRow = Math.max(1, Math.floor((this.width - TABLE_MARGIN - x + SLIP_GAP) / across));
    this.wasteList = { x, y: top, across, down, perRow };
    const rows = Math.ceil(this.mostCards("waste") / perRow);
    return rows && top + rows * down;
  }

  corner([column, row]) {
    return { x: TABLE_MARGIN + column * COLUMN_WIDTH, y: this.labelRoom + row * (CARD.height + this.labelRoom) };
  }

  /** The corner of the top card of a pile that holds so many cards. */
  top(pile, size) {
    const { zone, cell } = this.data.piles[pile];
    const { x, y } = this.corner(cell);
    return { x, y: zone === "tableau" ? y + Math.max(size - 1, 0) * this.sizes.index : y };
  }

  /** Draw the position after so many moves. With `slide`, the last move's card slides to its place. */
  draw(count, slide) {
    const frame = (this.frame = this.data.frames[count]);
    const piles = this.data.piles.map(({ zone }, pile) => (zone === "stock" ? this.stock(pile) : this.pile(pile)));
    this.element.replaceChildren(...piles, this.wholeWaste());
    if (count > 0) {
      const before = this.data.frames[count - 1];
      const { source, target } = before.moves.find((move) => move.name === before.played);
      const from = this.top(source, before.piles[source].length);
      const to = this.top(target, frame.piles[target].length);
      // In the tableau the card's old place lies partly under what is left of the pile, so the mark goes behind it.
      if (source !== target) piles[source].prepend(this.mark("left", from));
      piles[target].append(this.mark("arrived", to));
      if (slide && source !== target && frame.piles[target].length) this.slide(piles[target], from, to);
    }
    this.element.append(this.arrows);
  }

  mark(className, { x, y }) {
    return cardOutline(className, x, y, -MARK_GAP);
  }

  slide(pile, from, to) {
    if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
    const moving = svg("g", {}, ...[...pile.children].slice(-2));
    pile.append(moving);
    this.element.append(pile); // SVG draws the last element on top.
    const start = `translate(${from.x - to.x}px, ${from.y - to.y}px)`;
    moving.animate({ transform: [start, "none"] }, { duration: SLIDE_MS, easing: "ease-out" });
  }

  label(text, x, y, anchor = "middle") {
    const style = { class: "label", "font-size": this.sizes.label, "text-anchor": anchor };
    return svg("text", { ...style, x, y: y - LABEL_GAP }, text);
  }

  pile(pile) {
    const { zone, index, cell } = this.data.piles[pile];
    const { x, y } = this.corner(cell);
    const cards = this.frame.piles[pile];
    const name = zone === "tableau" || zone === "reserve" ? zone[0] + (index + 1) : zone[0];
    const group = svg("g", { "data-zone": zone, "data-index": index }, this.label(name, x + CARD.width / 2, y));
    group.append(cardOutline("space", x, y));
    if (zone === "foundations") {
      const suit = suitShape(this.data.foundationSuits[index], x + CARD.width / 2, y + CARD.height / 2, FACE.spaceSuit);
      group.append(fill(suit, { class: "space-suit" }, []));
    }
    // Of a squared pile, the second card is drawn too: it shows while the top card slides in.
    const first = zone === "tableau" ? 0 : Math.max(cards.length - 2, 0);
    for (let level = first; level < cards.length; level++) {
      const spot = this.top(pile, level + 1);
      group.append(cardFace(cards[level], spot.x, spot.y, this.sizes.index, this.sizes.pips && this.data.pips));
    }
    return group;
  }

  /** The stock with its size on it; in a game without one, the redeals left. */
  stock(pile) {
    const { stock, redeals } = this.frame;
    const { x, y } = this.top(pile, 0);
    const middle = x + CARD.width / 2;
    const name = stock === undefined ? "redeals" : redeals === undefined ? "stock" : `stock, ${redeals} redeals`;
    const number = String(stock ?? redeals).replace("unlimited", "∞");
    // A label of more than about two letters for each font size across a card would run off the table if centred.
    const fitsAbove = name.length * this.sizes.label < 2 * COLUMN_WIDTH;
    return svg(
      "g",
      { "data-zone": "stock" },
      fitsAbove ? this.label(name, middle, y) : this.label(name, x, y, "start"),
      stock ? cardBack(x, y) : cardOutline("space", x, y),
      svg("text", { class: "number", x: middle, y: y + CARD.height / 2, "font-size": this.sizes.index }, number),
    );
  }

  wholeWaste() {
    const cards = this.frame.piles[this.data.piles.findIndex((pile) => pile.zone === "waste")] ?? [];
    const { x, y, across, down, perRow } = this.wasteList;
    const slips = cards.map((card, level) => {
      const [column, row] = [level % perRow, Math.floor(level / perRow)];
      return cardSlip(card, x + column * across, y + row * down, across - SLIP_GAP, this.sizes.slip);
    });
    const label = cards.length && this.label(`waste: ${cards.length}, top card last`, x, y, "start");
    return svg("g", { class: "whole-waste" }, label, ...slips);
  }

  /** Replace the arrows. Each is a listed move, and the class that colours it. */
  point(arrows) {
    this.arrows.replaceChildren(...arrows.map(([move, className], order) => this.arrow(move, className, order)));
  }

  arrow({ source, target }, className, order) {
    const from = this.top(source, this.frame.piles[source].length);
    if (source === target) return this.mark(`ring ${className}`, from);
    const to = this.top(target, this.frame.piles[target].length);
    const { x, y } = this.wasteList;
    const hasList = this.element.querySelector(".whole-waste .card");
    return curvedArrow(from, to, className, order, this.height, hasList && { x, y: y - this.labelRoom + LABEL_GAP });
  }
}
