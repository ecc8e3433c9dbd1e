// The plot of the whole game: the cards at home, the cards expected at the end, and the costly moves.

/** The diameter of a mark in pixels, for the cheapest and the costliest of the marked moves. */
const MARK = { least: 8, most: 17 };
/** A press within so many pixels of a mark's centre picks the nearest mark. */
const REACH = { mouse: 10, finger: 22 };

class Plot {
  /** `go` is called with the number of moves played at the point that the user picks. */
  constructor(element, data, go) {
    const { frames, expected } = data;
    this.cursor = element.querySelector(".cursor");
    this.span = Math.max(frames.length - 1, 1);

    const home = frames.map((frame) => frame.home);
    const [low, high] = data.axis;
    const fromTop = (cards) => `${(100 * (high - cards)) / (high - low)}%`;

    const line = (values) => values.map((cards, count) => `${count},${high - cards}`).join(" ");
    fill(element.querySelector("svg"), { viewBox: `0 0 ${this.span} ${high - low}` }, [
      svg("polygon", { class: "home", points: `0,${high - low} ${line(home)} ${home.length - 1},${high - low}` }),
      svg("polyline", { class: "home", points: line(home) }),
      svg("polyline", { class: "expected", points: line(expected) }),
    ]);
    for (const cards of [low, Math.round((low + high) / 2), high]) {
      element.prepend(html("div", { class: "level", style: `top: ${fromTop(cards)}` }, html("span", {}, `${cards}`)));
    }

    // The costliest mark is added last, and so lies on top.
    this.marks = new Map();
    for (const count of [...data.mistakes].reverse()) {
      const { cost, exact, played } = frames[count];
      const size = MARK.least + (MARK.most - MARK.least) * (cost / frames[data.mistakes[0]].cost);
      const title = `Move ${count + 1}, ${played}, cost ${inCards(cost, exact)}`;
      const style = `left: ${this.fromLeft(count)}; top: ${fromTop(expected[count])}; --size: ${size}px`;
      const mark = html("button", { class: "mistake", title, "aria-label": title, tabindex: -1, style });
      // For screen readers, whose clicks have no `detail`. The plot handles pointers, as marks may cover each other.
      mark.addEventListener("click", (event) => event.detail || go(count));
      this.marks.set(count, mark);
      element.append(mark);
    }

    const scrub = (event) => {
      const box = element.getBoundingClientRect();
      go(Math.round((this.span * (event.clientX - box.left)) / box.width));
    };
    element.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      const marked = this.nearestMark(event);
      if (marked !== undefined) return go(marked);
      element.setPointerCapture(event.pointerId);
      scrub(event);
    });
    element.addEventListener("pointermove", (event) => element.hasPointerCapture(event.pointerId) && scrub(event));
  }

  /** The number of moves before the mark that is nearest to a pointer, if one is within its reach. */
  nearestMark({ clientX, clientY, pointerType }) {
    let [nearest, least] = [undefined, pointerType === "mouse" ? REACH.mouse : REACH.finger];
    for (const [count, mark] of this.marks) {
      const { x, y, width, height } = mark.getBoundingClientRect();
      const distance = Math.hypot(x + width / 2 - clientX, y + height / 2 - clientY);
      if (distance <= least) [nearest, least] = [count, distance];
    }
    return nearest;
  }

  fromLeft(count) {
    return `${(100 * count) / this.span}%`;
  }

  draw(count) {
    this.cursor.style.left = this.fromLeft(count);
  }
}
