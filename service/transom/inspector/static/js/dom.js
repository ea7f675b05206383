// Elements are built, never parsed: a string given here can only become text.

export const isGiven = (value) => value !== null && value !== undefined && value !== false;
let fields = 0;

/** `el("p.note", {title: "…", onclick}, "text", child)`. Null and false are left out. */
export function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (isGiven(value)) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(isGiven));
  return node;
}

/** Like `fill`, for what is drawn again unasked. The focus stays on the control of the same name. */
export function redraw(node, ...children) {
  const focused = document.activeElement;
  const alike = () =>
    [...node.querySelectorAll(focused.tagName)].filter(
      (one) => one.textContent === focused.textContent,
    );
  const place = node.contains(focused) ? alike().indexOf(focused) : -1;
  fill(node, children);
  if (place >= 0) alike()[place]?.focus({ preventScroll: true });
}

export function button(label, onclick, attributes = {}) {
  return el("button", { type: "button", onclick, ...attributes }, label);
}

export function form(selector, submit, ...children) {
  const node = el(selector, {}, children);
  node.addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
  node.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      node.requestSubmit();
    }
  });
  return node;
}

export function field(label, control, ...extras) {
  control.id = `field-${++fields}`;
  return el("div.field", {}, el("label", { for: control.id }, label), control, extras);
}

export function select(options, attributes = {}) {
  const choices = options.map(([value, label = value]) => el("option", { value }, label));
  return el("select", attributes, choices);
}
