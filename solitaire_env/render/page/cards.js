// The faces of the cards. A card's name is its rank and suit, as in "TH". Suits are shapes, so no font needs them.

const CARD = { width: 64, height: 90, radius: 6 };
/** The parts of the index, for each unit of its height. A ten is squeezed, and still pushes its suit to the right. */
const INDEX = {
  left: 0.14,
  baseline: 0.8,
  font: 0.84,
  tenWidth: 0.82,
  suitX: 1.2,
  tenSuitX: 1.32,
  suitY: 0.51,
  suitRadius: 0.31,
};
const FACE = { middle: 56, plainMiddle: 63, bigSuit: 18, spaceSuit: 14 };
/** How far the outermost pips stand from the middle, and their size. */
const PIP = { x: 15, y: 22, radius: 6.2 };
const COURT = { panel: { x: 8, y: 27, width: 48, height: 56, rx: 3 }, font: 29, suitY: 70, suitRadius: 8 };
const BACK_BORDER = 4;
/** Outlines from -10 to 10 in both directions. */
const SUIT_PATHS = {
  C:
    "M0-10a4.6 4.6 0 0 1 3.4 7.7A4.6 4.6 0 1 1 1 3.6Q1.3 8 4 10H-4Q-1.3 8-1 3.6" +
    "A4.6 4.6 0 1 1-3.4-2.3A4.6 4.6 0 0 1 0-10z",
  S: "M0-10C3-5.5 9-2.5 9 2.2C9 7 3 7.8 1 4.2Q1.3 8 4 10H-4Q-1.3 8-1 4.2C-3 7.8-9 7-9 2.2C-9-2.5-3-5.5 0-10z",
  H: "M0 9.5C-3 5-9.6 1-9.6-4.2C-9.6-10.4-1.6-11 0-5C1.6-11 9.6-10.4 9.6-4.2C9.6 1 3 5 0 9.5z",
  D: "M0-10.5Q3.5-4.6 8.2 0Q3.5 4.6 0 10.5Q-3.5 4.6-8.2 0Q-3.5-4.6 0-10.5z",
};
const SUIT_PATH_RADIUS = 10;
const RANKS = "A23456789TJQK";

const rankText = (card) => card[0].replace("T", "10");
const inkOf = (card) => ("HD".includes(card[1]) ? "red" : "black");

function suitShape(suit, x, y, radius) {
  return svg("path", { d: SUIT_PATHS[suit], transform: `translate(${x} ${y}) scale(${radius / SUIT_PATH_RADIUS})` });
}

/** A card's outline, or one that lies `inset` within it. */
function cardOutline(className, x = 0, y = 0, inset = 0) {
  const size = { width: CARD.width - 2 * inset, height: CARD.height - 2 * inset };
  return svg("rect", { class: className, x: x + inset, y: y + inset, ...size, rx: Math.max(CARD.radius - inset, 1) });
}

/** The rank and the suit side by side, in a strip of the given height. They are all that shows of a covered card. */
function cardIndex(card, height) {
  const isTen = card[0] === "T";
  const place = { x: INDEX.left * height, y: INDEX.baseline * height, "font-size": INDEX.font * height };
  const squeezed = isTen ? { textLength: INDEX.tenWidth * height, lengthAdjust: "spacingAndGlyphs" } : {};
  const suitX = isTen ? INDEX.tenSuitX : INDEX.suitX;
  return [
    svg("text", { ...place, ...squeezed }, rankText(card)),
    suitShape(card[1], suitX * height, INDEX.suitY * height, INDEX.suitRadius * height),
  ];
}

/** What lies below the index. `pips` has their places for each rank, from -1 to 1; without it there is one big suit. */
function cardBody(card, pips) {
  const [rank, suit] = card;
  const middle = CARD.width / 2;
  if (!pips || rank === "A") return [suitShape(suit, middle, pips ? FACE.middle : FACE.plainMiddle, FACE.bigSuit)];
  const places = pips[RANKS.indexOf(rank) + 1];
  if (places) return places.map(([x, y]) => suitShape(suit, middle + PIP.x * x, FACE.middle + PIP.y * y, PIP.radius));
  return [
    svg("rect", { class: "court", ...COURT.panel }),
    svg("text", { x: middle, y: FACE.middle, "font-size": COURT.font, "text-anchor": "middle" }, rank),
    suitShape(suit, middle, COURT.suitY, COURT.suitRadius),
  ];
}

function cardGroup(card, x, y, ...parts) {
  return svg("g", { class: `card ${inkOf(card)}`, "data-card": card, transform: `translate(${x} ${y})` }, ...parts);
}

function cardFace(card, x, y, indexHeight, pips) {
  return cardGroup(card, x, y, cardOutline("paper"), ...cardIndex(card, indexHeight), ...cardBody(card, pips));
}

/** A card cut down to its index, for the list of the whole waste. */
function cardSlip(card, x, y, width, height) {
  const paper = svg("rect", { class: "paper", width, height, rx: CARD.radius / 2 });
  return cardGroup(card, x, y, paper, ...cardIndex(card, height));
}

function cardBack(x, y) {
  const layers = ["paper", "back", "back-line"];
  return svg("g", {}, ...layers.map((className, layer) => cardOutline(className, x, y, layer * BACK_BORDER)));
}

/** A card's name within a line of text. */
function cardChip(card) {
  const suit = svg("svg", { viewBox: "-11 -11 22 22" }, suitShape(card[1], 0, 0, SUIT_PATH_RADIUS));
  return html("span", { class: `chip ${inkOf(card)}`, role: "img", "aria-label": card }, rankText(card), suit);
}
