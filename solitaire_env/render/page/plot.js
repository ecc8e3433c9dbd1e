// The plot of the whole game: the cards at home, the cards expected at the end, and the costly moves.

/** The diameter of a mark in pixels, for the cheapest and the costliest of the marked moves. */
const MARK = { min: 8, max: 17 };
/** A press within so many pixels of a mark's centre picks the nearest mark. */
const REACH = { mouse: 10, finger: 22 };
/** A finger that has moved so many pixels, more sideways than up or down, drags the cursor. */
const DRAG_PIXELS = 8;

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

    if (data.losingMove >= 0) {
      element.append(html("div", { class: "loss-line", style: `left: ${this.fromLeft(data.losingMove)}` }));
    }

    // The costliest mark is added last, and so lies on top.
    this.marks = new Map();
    for (const count of [...data.mistakes].reverse()) {
      const { cost, costWords, played } = frames[count];
      const size = MARK.min + (MARK.max - MARK.min) * (cost / frames[data.mistakes[0]].cost);
      const title = `Move ${count + 1}, ${played}, cost ${costWords}`;
      const style = `left: ${this.fromLeft(count)}; top: ${fromTop(expected[count])}; --size: ${size}px`;
      const mark = html("button", { class: "mistake", title, "aria-label": title, tabindex: -1, style });
      // For screen readers, whose clicks have no `detail`. The plot handles pointers, as marks may cover each other.
      mark.addEventListener("click", (event) => event.detail || go(count));
      this.marks.set(count, mark);
      element.append(mark);
    }

    this.listen(element, go);
  }

  /** A mouse picks a move as it presses. A finger may be starting to scroll, so it picks when it lifts or drags. */
  listen(element, go) {
    const countAt = ({ clientX }) => {
      const box = element.getBoundingClientRect();
      return Math.round((this.span * (clientX - box.left)) / box.width);
    };
    const pick = (event) => go(this.nearestMark(event) ?? countAt(event));
    let press = null;
    let isDragging = false;

    element.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      press = event;
      isDragging = false;
      element.setPointerCapture(event.pointerId);
      if (event.pointerType === "mouse") pick(event);
    });
    element.addEventListener("pointermove", (event) => {
      if (!press) return;
      const sideways = Math.abs(event.clientX - press.clientX);
      isDragging ||= sideways >= DRAG_PIXELS && sideways > Math.abs(event.clientY - press.clientY);
      if (isDragging) go(countAt(event));
    });
    element.addEventListener("pointerup", (event) => {
      const isTap = press && Math.abs(event.clientY - press.clientY) < DRAG_PIXELS && !isDragging;
      if (isTap && event.pointerType !== "mouse") pick(press);
      press = null;
    });
    // The browser sends this when it takes the finger over, to scroll.
    element.addEventListener("pointercancel", () => (press = null));
  }

  /** The number of moves before the mark that is nearest to a pointer, if one is within its reach. */
  nearestMark({ clientX, clientY, pointerType }) {
    let nearest;
    let minDistance = pointerType === "mouse" ? REACH.mouse : REACH.finger;
    for (const [count, mark] of this.marks) {
      const { x, y, width, height } = mark.getBoundingClientRect();
      const distance = Math.hypot(x + width / 2 - clientX, y + height / 2 - clientY);
      if (distance > minDistance) continue;
      nearest = count;
      minDistance = distance;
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
