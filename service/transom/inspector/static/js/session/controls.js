// Tries a policy on the window. Nothing is stored until it is saved.

import { copy, curl } from "../clipboard.js";
import { button, el, field, fill, select } from "../dom.js";
import { indented } from "../json.js";
import { Notice } from "../notice.js";
import { debounced, oneAtATime } from "../timing.js";
import { adviceFor, faultOf } from "./faults.js";
import { needsModel } from "./preview.js";
import { savePolicy } from "./saving.js";
import { FIELDS, MAIN, OTHERS, labelOf, parse, storedValue } from "./settings.js";

/** The slider is in powers of ten. */
const SCALE = { min: 2, max: 6, step: 0.02 };

export class Controls {
  #inputs = new Map(Object.entries(FIELDS).map(([name, spec]) => [name, this.#input(name, spec)]));
  #advice = new Map(
    Object.keys(FIELDS).map((name) => [name, el("p.advice", { id: `${name}-advice` })]),
  );
  /** What each field stood for when it was last set. One that is being typed in is left alone. */
  #values = new Map();
  #slider = el("input", { type: "range", ...SCALE, "aria-label": "Budget slider" });
  #notice = new Notice();
  #state = el("span.hint");
  #save = button(
    "Save as policy",
    oneAtATime(() => savePolicy(this.inspection, { notice: this.#notice, refresh: this.refresh })),
    { class: "primary" },
  );
  #reset = button("Reset", () => this.#resetTrial());
  #copyWindow = button("Copy window as JSON", () => {
    const plain = this.inspection.fit.json.without("records", "usage", "dropped.ranges");
    copy(indented(plain), "the window");
  });

  constructor(inspection, { refit, refresh }) {
    Object.assign(this, { inspection, refresh, refit: debounced(refit, 60) });
    this.#inputs.get("max_tokens").dataset.key = "b";
    this.#slider.addEventListener("input", () =>
      this.tryOut({ max_tokens: +(10 ** this.#slider.value).toPrecision(2) }),
    );
    this.node = this.#layOut();
    inspection.on("loaded", () => this.#showValues());
    inspection.on("fitted", () => this.#showState());
    inspection.on("busy", () => this.#showCopy());
  }

  tryOut(changes) {
    for (const [name, value] of Object.entries(changes)) {
      this.#inputs.get(name).value = value;
      this.#changed(name);
    }
  }

  #layOut() {
    const { inspection } = this;
    const fieldOf = (name) =>
      field(
        labelOf(name),
        this.#inputs.get(name),
        this.#advice.get(name),
        name === "max_tokens" && this.#slider,
      );
    const copyRequest = () =>
      copy(curl(`${inspection.path}/window`, inspection.request, inspection.access), "the request");
    return el(
      "section.controls",
      {},
      el("div.caption", {}, el("h2", {}, "Policy"), this.#state),
      Object.keys(MAIN).map(fieldOf),
      el("details", {}, el("summary", {}, "More rules"), Object.keys(OTHERS).map(fieldOf)),
      this.#notice.node,
      el("div.buttons", {}, !inspection.access.read_only && this.#save, this.#reset),
      el("div.buttons", {}, this.#copyWindow, button("Copy as curl", copyRequest)),
    );
  }

  #input(name, { choices, type, min, max, step, placeholder = "default" }) {
    const common = { oninput: () => this.#changed(name), "aria-describedby": `${name}-advice` };
    const blank = name === "preset" ? "none" : "default";
    if (choices)
      return select(
        choices.map((choice) => [choice, choice || blank]),
        common,
      );
    return el("input", { type, min, max, step, placeholder, spellcheck: "false", ...common });
  }

  #changed(name) {
    const { trial, session } = this.inspection;
    const input = this.#inputs.get(name);
    if (input.validity.badInput) return this.#advise(name, adviceFor(name));
    const value = parse(name, input.value);
    if (value === storedValue(name, session) || (name === "model" && value === null))
      delete trial[name];
    else trial[name] = value;
    this.#values.set(name, this.#valueOf(name));
    this.refit();
  }

  #valueOf(name) {
    const { trial, session } = this.inspection;
    return name in trial ? trial[name] : storedValue(name, session);
  }

  #showValues() {
    const { trial, session } = this.inspection;
    for (const [name, input] of this.#inputs) {
      const value = this.#valueOf(name);
      if (value === storedValue(name, session)) delete trial[name];
      if (this.#values.get(name) === value) continue;
      this.#values.set(name, value);
      // A plug-in's strategy is not among the usual choices.
      if (
        input.options &&
        ![...input.options].some((option) => option.value === String(value ?? ""))
      ) {
        input.append(el("option", {}, value));
      }
      input.value = value ?? "";
    }
  }

  #showState() {
    const { trial, fit, problem } = this.inspection;
    const fault = problem && faultOf(problem);
    const names = Object.keys(trial);
    for (const [name, input] of this.#inputs) {
      input.parentNode.classList.toggle("changed", name in trial);
      this.#advise(
        name,
        input.validity.badInput ? adviceFor(name) : fault?.name === name && fault.advice,
      );
    }
    const others = Object.keys(OTHERS).filter((name) => this.#inputs.get(name).value !== "");
    fill(
      this.node.querySelector("summary"),
      "More rules",
      others.length > 0 && ` · ${others.join(", ")}`,
    );
    this.#inputs.get("stride").placeholder = this.#valueOf("preset") ? "the preset’s" : "default";
    fill(this.#state, names.length ? "Trying, not saved" : "As stored");
    this.#reset.disabled = !names.length;
    const isInvalid = problem?.code === "invalid_request" && !needsModel(problem);
    this.#save.disabled = isInvalid || names.every((name) => name === "output_format");
    fill(this.#save, "model" in trial ? "Save policy and model" : "Save as policy");
    this.#showCopy();
    const budget = fit?.window.max_tokens ?? this.#inputs.get("max_tokens").valueAsNumber;
    if (document.activeElement !== this.#slider && budget > 0)
      this.#slider.value = Math.log10(budget);
  }

  #showCopy() {
    this.#copyWindow.disabled = !this.inspection.fit || this.inspection.isBusy;
  }

  #advise(name, advice) {
    const input = this.#inputs.get(name);
    const isNew = advice && input.ariaInvalid !== "true";
    fill(this.#advice.get(name), advice);
    input.ariaInvalid = Boolean(advice);
    if (isNew) input.closest("details")?.setAttribute("open", "");
  }

  #resetTrial() {
    this.inspection.trial = {};
    this.#values.clear();
    this.#notice.clear();
    this.#showValues();
    this.refit();
  }
}
