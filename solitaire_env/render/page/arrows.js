// Arrows from card to card. Lengths are in the units of CARD.

/** How far down its cards the first, second and third arrow of a position begin and end, so that none hides another. */
const ARROW_DEPTHS = [0.7, 0.9, 0.5];
const BOW = { least: 30, byLength: 0.2, most: 110 };
const HEAD = { length: 17, wing: 10 };
const ARROW_MARGIN = 8;

/** An arrow between two cards' corners. It bows downwards, clear of their indices, but stays above `bottom`. */
function curvedArrow(from, to, className, order, bottom) {
  const onCard = ({ x, y }) => ({ x: x + CARD.width / 2, y: y + CARD.height * ARROW_DEPTHS[order] });
  const [start, end] = [onCard(from), onCard(to)];
  const middle = { x: (start.x + end.x) / 2, y: (start.y + end.y) / 2 };
  const length = Math.hypot(end.x - start.x, end.y - start.y);
  const bow = Math.min(BOW.least + BOW.byLength * length, BOW.most) * (end.x >= start.x ? 1 : -1);
  const bend = {
    x: middle.x - ((end.y - start.y) * bow) / length,
    // The curve goes half way to its bend.
    y: Math.min(middle.y + ((end.x - start.x) * bow) / length, 2 * (bottom - ARROW_MARGIN) - middle.y),
  };
  const angle = Math.atan2(end.y - bend.y, end.x - bend.x);
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  const neck = { x: end.x - HEAD.length * cos, y: end.y - HEAD.length * sin };
  const wing = (side) => `${neck.x - side * HEAD.wing * sin} ${neck.y + side * HEAD.wing * cos}`;
  const shaft = `M${start.x} ${start.y}Q${bend.x} ${bend.y} ${neck.x} ${neck.y}`;
  return svg(
    "g",
    { class: `arrow ${className}` },
    svg("path", { class: "halo", d: shaft }),
    svg("path", { class: "head", d: `M${end.x} ${end.y}L${wing(1)}L${wing(-1)}z` }),
    svg("path", { class: "shaft", d: shaft }),
  );
}
