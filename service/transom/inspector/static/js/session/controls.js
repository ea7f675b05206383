// Tries a policy on the window. Nothing is stored until it is saved.

import { copy, curl } from "../clipboard.js";
import { button, el, field, fill, select } from "../dom.js";
import { indented } from "../json.js";
import { Notice, toast } from "../notice.js";
import { debounced, oneAtATime } from "../timing.js";
import { FIELDS, MAIN, OTHERS, parse, storedValue } from "./settings.js";

/** The slider is in powers of ten. */
const SCALE = { min: 2, max: 6, step: 0.02 };

export class Controls {
  #inputs = new Map(Object.entries(FIELDS).map(([name, spec]) => [name, this.#input(name, spec)]));
  #slider = el("input", { type: "range", ...SCALE, "aria-label": "Budget slider" });
  #notice = new Notice();
  #state = el("span.hint");
  #save = button(
    "Save as policy",
    oneAtATime(() => this.#saveTrial()),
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
      this.setBudget(+(10 ** this.#slider.value).toPrecision(2)),
    );
    this.node = this.#layOut();
    inspection.on("loaded", () => this.#showValues());
    inspection.on("fitted", () => this.#showState());
  }

  setBudget(tokens) {
    this.#inputs.get("max_tokens").value = tokens;
    this.#changed("max_tokens");
  }

  #layOut() {
    const { inspection } = this;
    const fieldOf = ([name, { label = name }]) =>
      field(label, this.#inputs.get(name), name === "max_tokens" && this.#slider);
    const copyRequest = () =>
      copy(curl(`${inspection.path}/window`, inspection.request, inspection.access), "the request");
    return el(
      "section.controls",
      {},
      el("div.caption", {}, el("h2", {}, "Policy"), this.#state),
      Object.entries(MAIN).map(fieldOf),
      el("details", {}, el("summary", {}, "More rules"), Object.entries(OTHERS).map(fieldOf)),
      this.#notice.node,
      el("div.buttons", {}, !inspection.access.read_only && this.#save, this.#reset),
      el("div.buttons", {}, this.#copyWindow, button("Copy as curl", copyRequest)),
    );
  }

  #input(name, { choices, type, min, max, step, placeholder = "default" }) {
    const oninput = () => this.#changed(name);
    if (choices)
      return select(
        choices.map((choice) => [choice, choice || "default"]),
        { oninput },
      );
    return el("input", { type, min, max, step, placeholder, oninput, spellcheck: "false" });
  }

  #changed(name) {
    const { trial, session } = this.inspection;
    const input = this.#inputs.get(name);
    if (input.validity.badInput) return;
    const value = parse(name, input.value);
    if (value === storedValue(name, session) || (name === "model" && value === null))
      delete trial[name];
    else trial[name] = value;
    this.refit();
  }

  #showValues() {
    const { trial, session } = this.inspection;
    for (const [name, input] of this.#inputs) {
      const value = name in trial ? trial[name] : storedValue(name, session);
      if (value === storedValue(name, session)) delete trial[name];
      if (parse(name, input.value) === value) continue;
      // A plug-in's strategy is not among the usual choices.
      if (
        input.options &&
        ![...input.options].some((option) => option.value === String(value ?? ""))
      ) {
        input.append(el("option", {}, value));
      }
      input.value = value ?? "";
    }
    const others = Object.keys(OTHERS).filter((name) => this.#inputs.get(name).value !== "");
    fill(
      this.node.querySelector("summary"),
      "More rules",
      others.length > 0 && ` · ${others.join(", ")}`,
    );
  }

  #showState() {
    const { trial, fit } = this.inspection;
    const names = Object.keys(trial);
    for (const [name, input] of this.#inputs)
      input.parentNode.classList.toggle("changed", name in trial);
    fill(this.#state, names.length ? "Trying, not saved" : "As stored");
    this.#reset.disabled = !names.length;
    this.#save.disabled = names.every((name) => name === "output_format");
    this.#copyWindow.disabled = !fit;
    const budget = fit?.window.max_tokens ?? this.#inputs.get("max_tokens").valueAsNumber;
    if (document.activeElement !== this.#slider && budget > 0)
      this.#slider.value = Math.log10(budget);
  }

  #resetTrial() {
    this.inspection.trial = {};
    this.#notice.clear();
    this.#showValues();
    this.refit();
  }

  /** The output format belongs to a request, so it is not saved. */
  async #saveTrial() {
    const { model, output_format: _, ...policy } = this.inspection.trial;
    const save = () => this.inspection.writer.write("PATCH", "", JSON.stringify({ model, policy }));
    if (!(await this.#notice.attempt(save))) return;
    toast("Saved the policy.");
    await this.refresh();
  }
}
