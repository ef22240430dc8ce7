// What a person ticked and typed lasts across a list's pages and a refusal, and is sent only once.
"use strict";

const DOUBLE_CLICK = { milliseconds: 500, pixels: 8 };
const TYPED = "input[type=text], input[type=number], select, input[type=checkbox]:not([data-pick], [data-pick-all])";

// Kept for this tab and this run of the server only, since the path of the script holds its token.
const SCOPE = document.currentScript.src;
const recall = (key) => JSON.parse(sessionStorage.getItem(`${SCOPE} ${key}`));
const remember = (key, value) => sessionStorage.setItem(`${SCOPE} ${key}`, JSON.stringify(value));

const listOf = (form) => form.querySelector("[data-list]")?.dataset.list;
const picksOf = (form) => recall(listOf(form)) ?? [];

function showPicks(form) {
  const [bar, boxes, picks] = [form.querySelector("[data-list]"), all("[data-pick]", form), picksOf(form)];
  for (const box of boxes) box.checked = picks.includes(box.value);
  for (const box of all("[data-pick-all]", form)) box.checked = boxes.every((each) => each.checked);
  const elsewhere = picks.filter((value) => !boxes.some((box) => box.value === value));
  for (const field of all("[data-carried]", form)) field.remove();
  for (const value of elsewhere) {
    const field = Object.assign(document.createElement("input"), { type: "hidden", name: boxes[0].name, value });
    form.appendChild(field).dataset.carried = "";
  }
  bar.hidden = picks.length === 0;
  bar.querySelector("output").textContent = picks.length;
  bar.querySelector("[data-elsewhere]").textContent = elsewhere.length ? `, ${elsewhere.length} on other pages` : "";
  for (const button of all("[data-least]", bar)) button.disabled = picks.length < button.dataset.least;
}

document.addEventListener("change", ({ target }) => {
  if (!target.matches("[data-pick], [data-pick-all]")) return;
  const boxes = target.matches("[data-pick]") ? [target] : all("[data-pick]", target.form);
  const values = boxes.map((box) => box.value);
  const others = picksOf(target.form).filter((value) => !values.includes(value));
  remember(listOf(target.form), target.checked ? [...others, ...values] : others);
  showPicks(target.form);
});

document.addEventListener("reset", ({ target }) => {
  if (!listOf(target)) return;
  remember(listOf(target), []);
  showPicks(target);
});

// The same for one form before and after a refusal, unless it is now about other texts.
function identityOf(form) {
  const fields = all("[type=hidden]:not([name=revision], [name=seen], [data-carried])", form);
  const names = all(TYPED, form).map((field) => field.name);
  return JSON.stringify([form.action, fields.map((field) => field.value), names]);
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  // A second press would be a second step.
  if (document.body.ariaBusy === "true") return event.preventDefault();
  document.body.ariaBusy = "true";
  if (form.closest(".working")) return;
  const typed = all(TYPED, form).map(({ value, checked }) => ({ value, checked }));
  remember("sent", { form: identityOf(form), typed, picks: picksOf(form) });
  if (listOf(form)) remember(listOf(form), []);
});

function restoreRefused() {
  const sent = recall("sent");
  if (!sent || document.querySelector(".working")) return;
  const refusal = document.querySelector("[data-refusal]");
  const reason = refusal?.textContent ?? sent.reason;
  const form = reason && all("form[method=post]").find((each) => identityOf(each) === sent.form);
  // A page that only explains the refusal leads back to the form.
  remember("sent", refusal && !form ? { ...sent, reason } : null);
  if (!form) return;
  all(TYPED, form).forEach((field, index) => {
    const { value, checked } = sent.typed[index];
    if (field.type !== "checkbox") field.value = value;
    else if (field.value === value) field.checked = checked;
  });
  if (listOf(form)) remember(listOf(form), sent.picks);
  if (form.closest("dialog")) {
    const note = Object.assign(document.createElement("p"), { className: "notice problem", textContent: reason });
    form.querySelector(".actions").before(note);
    form.closest("dialog").showModal();
  }
}

window.addEventListener("pageshow", ({ persisted }) => {
  document.body.ariaBusy = null;
  // Back brings a menu as it was left, which is with the choice that led away from its texts.
  if (persisted) for (const form of all("form.filters")) form.reset();
  restoreRefused();
  all("form").filter(listOf).forEach(showPicks);
});

// The next page can arrive between the two halves of a double click, with a text that nobody saw.
document.addEventListener("click", (event) => {
  if (!event.detail || !event.target.closest("form[method=post] button, [data-once]")) return;
  const [last, now] = [recall("click"), { time: Date.now(), x: event.clientX, y: event.clientY }];
  const isSoon = last && now.time - last.time < DOUBLE_CLICK.milliseconds;
  if (event.detail > 1 || (isSoon && Math.hypot(now.x - last.x, now.y - last.y) < DOUBLE_CLICK.pixels)) {
    event.preventDefault();
  } else remember("click", now);
});
