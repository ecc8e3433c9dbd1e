// The replay as a custom element. It reads its game from the attribute that timeline.py wrote, and knows no rules.
// Each replay lives in a shadow root of its own, so it shares neither styles nor state with the page around it.

const MOVE_MS = 600;
const SPEEDS = [1, 2, 4, 0.5];

/** Give each frame its piles in full and its moves as objects, and find the costly moves and the losing move. */
function unpack(data) {
  let piles = data.piles.map(() => []);
  for (const frame of data.frames) {
    piles = frame.piles = [...piles];
    for (const [pile, kept, ...added] of frame.changes) piles[pile] = [...piles[pile].slice(0, kept), ...added];
    frame.moves = frame.moves.map(([name, source, target, probability]) => ({ name, source, target, probability }));
  }
  const cost = (count) => data.frames[count].cost;
  data.mistakes = [...data.frames.keys()].filter((count) => cost(count) !== undefined);
  data.mistakes.sort((one, other) => cost(other) - cost(one));
  data.losingMove = data.frames.findIndex((frame) => frame.winning); // -1 if none is proved.
  return data;
}

class Player {
  /** With `ownsPage`, the replay is a file of its own: keys work without a click, and the address holds the move. */
  constructor(root, data, ownsPage) {
    this.root = root;
    this.data = data;
    this.last = data.frames.length - 1;
    this.count = 0;
    this.speed = SPEEDS[0];
    this.timer = null;
    this.address = ownsPage ? new Address((count) => this.jump(count)) : null;

    const jump = (count) => this.jump(count);
    const showTable = () => this.find(".board").scrollIntoView({ block: "nearest" });
    this.table = new Table(this.find(".table"), data);
    this.plot = new Plot(this.find(".plot"), data, jump);
    this.decision = new Decision(this.find("aside"), data, this.table, jump, showTable);
    this.find(".title").textContent = data.title;
    if (!data.frames[0].best) for (const part of root.querySelectorAll(".judged")) part.remove();
    for (const part of root.querySelectorAll(".loss")) part.hidden = data.losingMove < 0;

    this.slider = this.find(".slider");
    this.slider.max = this.last;
    this.slider.addEventListener("input", () => jump(this.slider.valueAsNumber));
    this.listen(ownsPage ? document : root);
    this.setSpeed(this.speed);
    this.draw();
    this.address?.follow(location);
    // A redraw changes the table's height, which an observer may not do at once.
    const refit = () => root.clientWidth && this.table.fit(this.table.element.clientWidth) && this.draw();
    new ResizeObserver(() => requestAnimationFrame(refit)).observe(root);
    refit();
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  listen(keyboard) {
    const buttons = {
      first: () => this.jump(0),
      back: () => this.jump(this.count - 1),
      play: () => (this.timer === null ? this.play() : this.pause()),
      forward: () => this.jump(this.count + 1),
      last: () => this.jump(this.last),
      speed: () => this.setSpeed(SPEEDS[(SPEEDS.indexOf(this.speed) + 1) % SPEEDS.length]),
      costly: () => this.jumpToCostly(1),
    };
    for (const [name, act] of Object.entries(buttons)) this.find(`[name=${name}]`)?.addEventListener("click", act);

    const { first, back, play, forward, last, costly } = buttons;
    const keys = { home: first, arrowleft: back, " ": play, arrowright: forward, end: last };
    if (this.data.mistakes.length) Object.assign(keys, { n: costly, p: () => this.jumpToCostly(-1) });
    else this.find("[name=costly]")?.remove();
    keyboard.addEventListener("keydown", (event) => {
      const action = keys[event.key.toLowerCase()];
      if (!action || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
      // The notebook around the replay has its own uses for these keys.
      event.stopPropagation();
      if (event.key === " " && event.composedPath()[0].matches("button")) return;
      event.preventDefault();
      // A listed move that has the focus is about to be replaced, and the keys would stop working.
      if (event.composedPath()[0].matches("li")) this.root.focus({ preventScroll: true });
      action();
    });
    // After a click the keys steer the replay, and space does not press the same button again. The focus moves
    // before the click's target acts, as a listed move loses its arrow with its focus.
    const takeFocus = (event) => event.detail && this.root.focus({ preventScroll: true });
    this.root.addEventListener("click", takeFocus, { capture: true });
  }

  /** Stop playing, and show the position after so many moves. */
  jump(count) {
    this.pause();
    this.go(Math.min(Math.max(count, 0), this.last));
  }

  /** Go to the next costly move, or with a `direction` of -1 the previous one. After the last comes the first. */
  jumpToCostly(direction) {
    const inOrder = [...this.data.mistakes].sort((one, other) => direction * (one - other));
    this.jump(inOrder.find((count) => direction * (count - this.count) > 0) ?? inOrder[0]);
  }

  go(count) {
    if (count === this.count) return;
    const isNext = count === this.count + 1;
    this.count = count;
    this.draw(isNext);
    this.address?.set(count);
  }

  play() {
    if (this.last === 0) return;
    this.find("[name=play]").setAttribute("aria-pressed", true);
    this.go(this.count === this.last ? 0 : this.count + 1);
    if (this.count === this.last) this.pause();
    else this.timer = setTimeout(() => this.play(), MOVE_MS / this.speed);
  }

  pause() {
    clearTimeout(this.timer);
    this.timer = null;
    this.find("[name=play]").setAttribute("aria-pressed", false);
  }

  setSpeed(speed) {
    this.speed = speed;
    this.find("[name=speed]").textContent = `${speed}×`;
  }

  draw(slide = false) {
    const { count, data } = this;
    const ending = count === this.last && data.result !== "unfinished" ? `, ${data.result}` : "";
    this.find(".status").textContent = `${data.frames[count].home} of ${data.cards} cards home${ending}`;
    this.find(".status").classList.toggle("over", Boolean(ending));
    const lastMove = count ? html("span", { class: "last-move" }, data.frames[count - 1].played) : "";
    this.find(".count").replaceChildren(count ? `After move ${count} of ${this.last}` : "At the start", lastMove);
    this.slider.value = count;
    this.table.draw(count, slide);
    this.plot.draw(count);
    this.decision.draw(count);
  }
}

function defineReplay(tag, markup) {
  if (customElements.get(tag)) return;
  customElements.define(
    tag,
    class extends HTMLElement {
      connectedCallback() {
        if (this.shadowRoot) return;
        // The shadow root has no slot, so it hides the picture that stood in for it.
        this.attachShadow({ mode: "open" }).innerHTML = markup;
        const root = this.shadowRoot.querySelector(".replay");
        const ownsPage = "solitairePage" in document.body.dataset;
        this.player = new Player(root, unpack(JSON.parse(this.dataset.replay)), ownsPage);
      }

      disconnectedCallback() {
        this.player.pause();
      }
    },
  );
}
