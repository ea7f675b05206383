// The whole history in one line, with the window on it. A slider over it goes to any message.

import { button, el, fill } from "../dom.js";
import { counted, number } from "../words.js";
import { placeOf } from "./place.js";
import { indexOf } from "./runs.js";

const WIDTH = 1000;
const THINNEST = 4;
/** Each fate has a height of its own, so that colour is not needed to tell them apart. */
const HEIGHTS = { later: 1, dropped: 4, kept: 12, held: 18 };

export class Strip {
  #paths = Object.fromEntries(
    Object.keys(HEIGHTS).map((kind) => [kind, svg("path", { class: kind })]),
  );
  #inView = el("div.in-view");
  #slider = el("input", { type: "range", min: 1, "aria-label": "Go to message number" });
  #headline = el("p.headline");
  #legend = el("ul.legend");
  #toCut;
  #toEnd;
  /** The place of the last message when the reader was last at the end. */
  #seen;

  constructor(inspection, goTo) {
    this.inspection = inspection;
    this.#slider.addEventListener("change", () => goTo(this.#slider.valueAsNumber - 1));
    this.#toCut = button("Go to the cut", () => goTo(inspection.fit?.cut, { focus: true }), {
      class: "link",
      "data-key": "c",
    });
    const toStart = button("Start", () => goTo(inspection.first), { class: "link" });
    this.#toEnd = button("End", () => goTo(null), { class: "link" });
    const picture = svg("svg", {
      viewBox: `0 0 ${WIDTH} 18`,
      preserveAspectRatio: "none",
      "aria-hidden": true,
    });
    picture.append(...Object.values(this.#paths));
    const strip = el("div.strip", {}, picture, this.#inView, this.#slider);
    this.node = el(
      "div.gauge",
      {},
      el("div.caption", {}, this.#headline, this.#toCut),
      el("div.track", {}, toStart, strip, this.#toEnd),
      this.#legend,
    );
    inspection.on("fitted", () => this.#draw());
  }

  /** Marks the stretch between two messages as the one in view. */
  mark(firstId, lastId, atEnd) {
    this.#markNews(atEnd);
    this.#inView.hidden = !firstId;
    if (!firstId) return;
    const [from, to] = [
      indexOf(firstId, this.inspection.runs),
      indexOf(lastId, this.inspection.runs) + 1,
    ];
    const count = this.inspection.session.message_count;
    this.#inView.style.setProperty("--from", from / count);
    this.#inView.style.setProperty("--to", Math.min(1, to / count));
    if (document.activeElement !== this.#slider) this.#slider.value = Math.round(from) + 1;
  }

  #markNews(atEnd) {
    const { last } = this.inspection;
    const end = last ? placeOf(last) : -Infinity;
    this.#seen = atEnd ? end : (this.#seen ?? end);
    const hasNews = end > this.#seen;
    this.#toEnd.classList.toggle("news", hasNews);
    this.#toEnd.title = hasNews ? "There are new messages" : "";
  }

  #draw() {
    const { session, fit } = this.inspection;
    for (const [kind, path] of Object.entries(this.#paths)) {
      const runs = this.inspection.runs.filter((run) => run.kind === kind);
      path.setAttribute("d", runs.map((run) => box(run, session.message_count)).join(""));
    }
    this.#slider.max = session.message_count;
    this.#toCut.hidden = !fit?.cut;
    const kept = fit?.window.message_ids.length;
    const of = fit ? kept + fit.window.dropped.messages : session.message_count;
    fill(this.#headline, fit && [el("strong", {}, number(kept)), " of "], counted(of, "message"));
    fill(
      this.#legend,
      fit && [this.#key("held", "Pins, openers"), this.#key("kept", "Kept"), dropped(fit)],
    );
  }

  #key(kind, label) {
    const count = this.inspection.runs.reduce(
      (sum, run) => sum + (run.kind === kind ? run.count : 0),
      0,
    );
    return el(`li.${kind}`, {}, label, " ", el("b", {}, number(count)));
  }
}

function dropped({ window: { dropped } }) {
  const cost = dropped.messages > 0 && ` (${counted(dropped.tokens, "token")})`;
  return el("li.dropped", {}, "Dropped ", el("b", {}, number(dropped.messages)), cost);
}

function box({ kind, start, count }, total) {
  const width = Math.max(THINNEST, (WIDTH * count) / total);
  const left = Math.min(WIDTH - width, (WIDTH * start) / total);
  return `M${left} ${(18 - HEIGHTS[kind]) / 2}h${width}v${HEIGHTS[kind]}h${-width}z`;
}

function svg(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}
