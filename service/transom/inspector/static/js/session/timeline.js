// A scrolling list of messages, which loads more at either end and holds its place meanwhile.

import { button, el } from "../dom.js";
import { markWords } from "../marks.js";
import { paired } from "../message/pairing.js";
import { Row } from "../message/row.js";
import { isShortcut } from "../shortcuts.js";
import { oneAtATime } from "../timing.js";

const NEAR = 300;
const FOLDED = '.fold[aria-expanded="false"]';
const STEPS = { j: 1, ArrowDown: 1, k: -1, ArrowUp: -1 };

export class Timeline {
  #rows = new Map();
  #list = el("ol.messages");
  #more = { earlier: this.#moreButton("earlier"), later: this.#moreButton("later") };
  #slice;
  #current;
  #height = 0;

  /**
   * `owner` has `notice` and `verdict(item)`. It may have `buttons(item)`, `goToEnd(direction)`,
   * `scrolled()`, and `followsEnd`, by which a list that is at its end stays there as it grows.
   */
  constructor(label, empty, owner) {
    this.owner = owner;
    this.#list.dataset.empty = empty;
    const attributes = { "aria-label": label, onscroll: () => this.#scrolled() };
    this.node = el(
      "section.timeline",
      attributes,
      this.#more.earlier,
      this.#list,
      this.#more.later,
    );
    this.#list.addEventListener("focusin", (event) => this.#choose(this.#rowOf(event)));
    this.#list.addEventListener("pointerover", (event) => this.#rowOf(event)?.offer(owner.buttons));
    if (owner.followsEnd) new ResizeObserver(() => this.#resized()).observe(this.node);
  }

  get atEnd() {
    return this.#endsWithin(this.node.clientHeight);
  }

  /** A reader who has focused or selected something in the list is not taken along with its end. */
  get isFollowing() {
    return this.atEnd && !this.#isInUse;
  }

  /** The items that are loaded. */
  get items() {
    return this.#slice?.items ?? [];
  }

  /** The items that the reader would miss: those in view, and the one with the focus. */
  get held() {
    const focused = this.#rowOf({ target: document.activeElement });
    return [...this.visible, ...(focused ? [focused] : [])].map((row) => row.item);
  }

  /** The rows in view. */
  get visible() {
    const { top, bottom } = this.node.getBoundingClientRect();
    return [...this.#rows.values()].filter(({ node }) => {
      const box = node.getBoundingClientRect();
      return box.bottom > top && box.top < bottom;
    });
  }

  show(slice = this.#slice) {
    const follow = slice !== this.#slice && !slice.more.later;
    const restore = this.#holdPlace(follow && this.owner.followsEnd && this.isFollowing);
    this.#slice = slice;
    this.#draw();
    restore();
  }

  /** Scrolls to the item with that key, or else to one end. */
  reveal(key, { focus = false, end = "later" } = {}) {
    const rows = [...this.#rows.values()];
    const row = this.#rows.get(key) ?? rows.at(end === "later" ? -1 : 0);
    if (!row) return;
    if (this.#rows.has(key)) this.node.scrollTop = row.node.offsetTop - this.node.clientHeight / 3;
    else this.node.scrollTop = end === "later" ? this.node.scrollHeight : 0;
    this.#choose(row);
    if (focus) row.node.focus({ preventScroll: true });
  }

  /** Unfolds an item, and brings the first of a search's words in it into view. */
  showWords(key, words) {
    const content = this.#rows.get(key)?.node.querySelector(".content");
    if (!content) return;
    for (const fold of content.querySelectorAll(FOLDED)) fold.click();
    markWords(content, words)[0]?.scrollIntoView({ block: "center" });
  }

  handleKey(event) {
    const inside = this.node.contains(event.target);
    if (!isShortcut(event) || !(inside || event.key === "j" || event.key === "k")) return;
    if (event.key in STEPS) this.#step(inside ? STEPS[event.key] : 0);
    else if (event.key === "Home") this.owner.goToEnd("earlier");
    else if (event.key === "End") this.owner.goToEnd("later");
    else if (event.key === "Enter" && event.target.matches(".message")) toggleFolds(event.target);
    else return;
    event.preventDefault();
  }

  get #isInUse() {
    const selection = getSelection();
    const isSelecting = !selection.isCollapsed && this.#list.contains(selection.anchorNode);
    return isSelecting || this.#list.contains(document.activeElement);
  }

  #endsWithin(height) {
    return !this.#slice?.more.later && this.node.scrollHeight - this.node.scrollTop - height < 4;
  }

  /** A banner or a longer draft makes the list shorter, which must not take it off its end. */
  #resized() {
    if (this.#endsWithin(this.#height) && !this.#isInUse)
      this.node.scrollTop = this.node.scrollHeight;
    this.#height = this.node.clientHeight;
  }

  #draw() {
    const old = this.#rows;
    this.#rows = new Map();
    for (const entry of paired(this.#slice.items)) {
      const { item } = entry;
      const known = old.get(item.key);
      const row = known && textOf(known.item) === textOf(item) ? known : new Row(item);
      row.item = item;
      row.pair(entry);
      row.judge(this.owner.verdict(item), entry.late);
      this.#rows.set(item.key, row);
    }
    arrange(
      this.#list,
      Array.from(this.#rows.values(), (row) => row.node),
    );
    for (const [direction, more] of Object.entries(this.#more))
      more.hidden = !this.#slice.more[direction];
  }

  /** Gives a function that puts the scroll position and the focus back after a redraw. */
  #holdPlace(follow) {
    const hadFocus = this.#list.contains(document.activeElement);
    const anchors = this.visible.map(({ item, node }) => [
      item.key,
      node.offsetTop - this.node.scrollTop,
    ]);
    const near = [
      this.#current?.node,
      this.#current?.node.nextSibling,
      this.#current?.node.previousSibling,
    ];
    return () => {
      const [key, offset] = anchors.find(([key]) => this.#rows.has(key)) ?? [];
      if (follow) this.node.scrollTop = this.node.scrollHeight;
      else if (key !== undefined) this.node.scrollTop = this.#rows.get(key).node.offsetTop - offset;
      const neighbour = [...this.#rows.values()].find((row) => near.includes(row.node));
      this.#choose(this.#rows.get(this.#current?.item.key) ?? neighbour ?? this.visible[0]);
      if (hadFocus && !this.#list.contains(document.activeElement)) {
        this.#current?.node.focus({ preventScroll: true });
      }
    };
  }

  /** Only the chosen row is a stop for Tab. */
  #choose(row) {
    if (!row) return;
    if (this.#current) this.#current.node.tabIndex = -1;
    this.#current = row;
    row.node.tabIndex = 0;
    row.offer(this.owner.buttons);
  }

  #step(by) {
    const rows = [...this.#rows.values()];
    const next = rows[rows.indexOf(this.#current) + by];
    next?.node.focus({ preventScroll: true });
    next?.node.scrollIntoView({ block: "nearest" });
  }

  #rowOf(event) {
    return [...this.#rows.values()].find((row) => row.node.contains(event.target));
  }

  #scrolled() {
    const { scrollHeight, scrollTop, clientHeight } = this.node;
    if (!clientHeight) return;
    if (scrollTop < NEAR) this.#extend("earlier");
    if (scrollHeight - scrollTop - clientHeight < NEAR) this.#extend("later");
    this.owner.scrolled?.();
  }

  #extend = oneAtATime(async (direction) => {
    const slice = this.#slice;
    if (!slice.more[direction]) return;
    await this.owner.notice.attempt(() => slice.extend(direction));
    if (slice === this.#slice) this.show();
  });

  #moreButton(direction) {
    return button(`Load ${direction} messages`, () => this.#extend(direction), {
      class: "more",
      hidden: true,
    });
  }
}

const textOf = (item) => item.json?.text ?? item.id + item.message.text;

function toggleFolds(node) {
  const closed = node.querySelectorAll(FOLDED);
  for (const fold of closed.length ? closed : node.querySelectorAll(".fold")) fold.click();
}

/** Leaves alone the nodes that are in place, so that they keep the focus and the selection. */
function arrange(list, nodes) {
  const wanted = new Set(nodes);
  for (const node of [...list.children]) if (!wanted.has(node)) node.remove();
  nodes.forEach((node, place) => {
    if (list.children[place] !== node) list.insertBefore(node, list.children[place] ?? null);
  });
}
