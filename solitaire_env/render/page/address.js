// The page's address holds the move that is shown: #move=17 is the position in which move 17 is played.

/** Browsers limit how often a page may change its address. */
const ADDRESS_MS = 150;

class Address {
  /** `go` is called with the number of moves played before the move that the address names. */
  constructor(go) {
    this.go = go;
    this.wanted = null;
    this.timer = null;
    // The event has the address that was entered: a delayed write may have replaced `location` since.
    addEventListener("hashchange", (event) => this.follow(new URL(event.newURL)));
  }

  follow(url) {
    const move = /^#move=(\d+)/.exec(url.hash)?.[1];
    if (move) this.go(Number(move) - 1);
  }

  /** Name the position after so many moves: at once, or after a pause if the address has just changed. */
  set(count) {
    this.wanted = `#move=${count + 1}`;
    if (this.timer === null) this.write();
  }

  write() {
    const wanted = this.wanted;
    this.wanted = null;
    this.timer = wanted && setTimeout(() => this.write(), ADDRESS_MS);
    try {
      if (wanted) history.replaceState(null, "", wanted);
    } catch {
      // A sandboxed frame, as in a preview of the file, has no address to change.
    }
  }
}
