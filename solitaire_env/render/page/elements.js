// Making elements. Text goes in as text nodes, so no name is ever read as markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter(Boolean));
  return element;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** A number of cards: whole where it is exact, else to one decimal. */
function figure(cards, exact) {
  return cards.toFixed(exact ? 0 : 1);
}

/** Such as "3 cards" or "about 2.4 cards". */
function inCards(cards, exact) {
  const number = figure(cards, exact);
  return `${exact ? "" : "about "}${number} ${number === "1" ? "card" : "cards"}`;
}
