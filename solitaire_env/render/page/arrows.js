// Arrows from card to card. Lengths are in the units of CARD.

/** How far down its cards the first, second and third arrow of a position begin and end, so that none hides another. */
const ARROW_DEPTHS = [0.7, 0.9, 0.5];
const BOW = { min: 30, byLength: 0.2, max: 110 };
const HEAD = { length: 17, wing: 10 };
const ARROW_MARGIN = 8;
/** The bend of an arrow that would cross the waste's list rises by this much, so many times at most. */
const LIFT = { step: 20, tries: 40 };
const CURVE_SAMPLES = 40;

/** The point that an arrow bends towards. It bows downwards, clear of the cards' indices, but stays above `bottom`. */
function naturalBend(start, end, bottom) {
  const middle = { x: (start.x + end.x) / 2, y: (start.y + end.y) / 2 };
  const length = Math.hypot(end.x - start.x, end.y - start.y);
  const bow = Math.min(BOW.min + BOW.byLength * length, BOW.max) * (end.x >= start.x ? 1 : -1);
  return {
    x: middle.x - ((end.y - start.y) * bow) / length,
    // The curve goes half way to its bend.
    y: Math.min(middle.y + ((end.x - start.x) * bow) / length, 2 * (bottom - ARROW_MARGIN) - middle.y),
  };
}

/** Whether a curve comes into the region that lies right of `corner` and below it. */
function enters(start, bend, end, corner) {
  for (let sample = 1; sample < CURVE_SAMPLES; sample++) {
    const t = sample / CURVE_SAMPLES;
    const along = (axis) => (1 - t) ** 2 * start[axis] + 2 * t * (1 - t) * bend[axis] + t ** 2 * end[axis];
    if (along("x") > corner.x - ARROW_MARGIN && along("y") > corner.y - ARROW_MARGIN) return true;
  }
  return false;
}

/** An arrow between two cards' corners. It stays above or left of the point `keepOut`, unless that is null. */
function curvedArrow(from, to, className, order, bottom, keepOut) {
  const onCard = ({ x, y }) => ({ x: x + CARD.width / 2, y: y + CARD.height * ARROW_DEPTHS[order] });
  const start = onCard(from);
  const end = onCard(to);
  const bend = naturalBend(start, end, bottom);
  for (let tries = 0; keepOut && tries < LIFT.tries && enters(start, bend, end, keepOut); tries++) {
    bend.x = Math.min(bend.x, (3 * end.x + start.x) / 4);
    bend.y -= LIFT.step;
  }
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
