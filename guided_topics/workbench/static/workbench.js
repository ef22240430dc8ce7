// Pages are made by the server, and steps are plain forms. This adds keys, dialogs, tips and progress.
"use strict";

const STOPPED = "The workbench has stopped. Run the serve command again.";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

document.addEventListener("click", ({ target }) => {
  const opener = target.closest("[data-opens]");
  if (opener) {
    const dialog = document.getElementById(opener.dataset.opens);
    dialog.showModal();
    dialog.querySelector("input[type=text][autofocus]")?.select();
  }
  if (target.matches("[data-closes]")) target.closest("dialog").close();
  for (const menu of all("details.menu[open]")) menu.open = menu.contains(target);
});

// A title would make the reader wait at each dot of a map.
document.addEventListener("pointerover", ({ target }) => {
  const [tip, mark] = [document.querySelector(".tip"), target.closest("[data-tip]")];
  if (tip) tip.hidden = !mark;
  if (!mark) return;
  const { x, y } = mark.getBoundingClientRect();
  tip.textContent = mark.dataset.tip;
  const half = tip.offsetWidth / 2 + 20;
  Object.assign(tip.style, { left: `clamp(${half}px, ${x}px, 100vw - ${half}px)`, top: `${y}px` });
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Escape") for (const menu of all("details.menu[open]")) menu.open = false;
  if (key === "Escape" && !target.closest("dialog")) target.blur();
  if (key === "Enter" && target.matches("a, button, summary")) return;
  const isTyping = target.matches("input:not([type=checkbox]), textarea, select, dialog *");
  if (isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const control = all("[aria-keyshortcuts]").find((each) =>
    each.getAttribute("aria-keyshortcuts").split(" ").includes(key),
  );
  if (!control) return /^\d$/.test(key) && document.querySelector("[data-digits]")?.focus();
  event.preventDefault();
  if (control.matches("input:not([type=checkbox]), textarea")) control.select();
  else control.click();
});

// The latest text is asked for whenever no other request is under way.
async function refresh(form) {
  if (form.ariaBusy === "true") return;
  const address = () => `?${new URLSearchParams(new FormData(form))}`;
  const [asked, part] = [address(), document.getElementById(form.dataset.live)];
  form.ariaBusy = "true";
  try {
    const page = new DOMParser().parseFromString(await (await fetch(asked)).text(), "text/html");
    part.replaceChildren(...(page.getElementById(part.id) ?? page.body).childNodes);
  } catch {
    part.textContent = STOPPED;
  }
  form.ariaBusy = null;
  if (address() !== asked) refresh(form);
}

document.addEventListener("input", ({ target }) => target.form?.dataset.live && refresh(target.form));

// Browsers limit how often a page may change its address, so that waits until the field is left.
document.addEventListener("focusout", ({ target: { form } }) => {
  if (form?.dataset.live) history.replaceState(null, "", `?${new URLSearchParams(new FormData(form))}`);
});

async function follow(panel) {
  const [bar, words] = [panel.querySelector("progress"), panel.querySelector(".status")];
  try {
    const status = await (await fetch(panel.dataset.follow)).json();
    if (!status.running) {
      if (panel.dataset.then) return location.replace(panel.dataset.then);
      // The person may be reading or selecting, so the page stays as it is.
      return panel.classList.add("finished");
    }
    if (status.share === null) bar.removeAttribute("value");
    else bar.value = status.share;
    words.textContent = status.words;
    setTimeout(follow, 300, panel);
  } catch {
    words.textContent = STOPPED;
    bar.hidden = true;
  }
}

document.addEventListener("DOMContentLoaded", () => all("[data-follow]").forEach(follow));
