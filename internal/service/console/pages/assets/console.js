// The pages are whole without this script. It keeps them live, and adds the time slider, the theme and some keys.
// It never makes HTML of text, and the content security policy would not let it.
"use strict";

const root = document.documentElement;
const byId = (id) => document.getElementById(id);

// This runs before the first paint, so that a chosen theme does not flash.
root.dataset.scripted = "";
root.dataset.theme = localStorage.getItem("theme") ?? "";

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
}

// show puts a text into a banner or, given none, hides it.
function show(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
  byId(id).hidden = !text;
}

// ---- Live updates

let paused = false;
let lastUpdate = new Date();

// fetchPage resolves to the request. Its status is 0 if the console did not answer.
function fetchPage() {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open("GET", location.href);
    request.setRequestHeader("Swell-Refresh", "true");
    request.responseType = "document";
    request.timeout = 15000;
    request.onloadend = () => resolve(request);
    request.send();
  });
}

const focusable = "a, button, [tabindex]";

// replace swaps in a part of a newer page. It keeps the focus and what is scrolled, and waits while text is selected.
function replace(old, fresh) {
  const selection = getSelection();
  if (!fresh || old.isEqualNode(fresh) || (!selection.isCollapsed && old.contains(selection.anchorNode))) return;
  const focused = old.contains(document.activeElement) ? document.activeElement : null;
  const place = [...old.querySelectorAll(focusable)].indexOf(focused);
  const scrollers = (part) => [...part.querySelectorAll(".scroll, .chips, .changes")];
  const scrolled = scrollers(old).map((e) => [e.scrollLeft, e.scrollTop]);
  old.replaceWith(fresh);
  scrollers(fresh).forEach((e, i) => e.scrollTo(...(scrolled[i] ?? [0, 0])));
  if (focused) {
    const all = [...fresh.querySelectorAll(focusable)];
    const same = (e) => e?.getAttribute("href") === focused.getAttribute("href");
    (same(all[place]) ? all[place] : (all.find(same) ?? all[place]))?.focus({ preventScroll: true });
  }
}

function disconnected(request) {
  const said = request.response?.querySelector("#problem .lead")?.textContent;
  const advice = {
    401: "You are no longer signed in. Reload the page to sign in again.",
    403: `${said} Reload the page.`,
  }[request.status] ?? `${said ?? "The console does not answer."} Trying again. If this lasts, run swell doctor.`;
  document.body.classList.add("stale");
  show("disconnected", `Disconnected: this is how it was at ${lastUpdate.toISOString().slice(11, 19)} UTC. ${advice}`);
}

async function update() {
  const request = await fetchPage();
  if (byId("problem")) {
    if (![0, 429, 502, 503, 504].includes(request.status)) location.reload();
  } else if (request.status === 200 && request.response) {
    for (const part of document.querySelectorAll(".live")) replace(part, request.response.getElementById(part.id));
    document.title = request.response.title;
    extendSlider(request.response.getElementById("slider"));
    lastUpdate = new Date();
    document.body.classList.remove("stale");
    show("disconnected", "");
  } else if (request.status !== 429 || Date.now() - lastUpdate > 15000) {
    disconnected(request);
  }
}

// keepLive spends at most a tenth of its time on fetching, however large the fleet is.
async function keepLive(seconds, atOnce) {
  for (let wait = atOnce ? 0 : seconds * 1000; ; ) {
    await new Promise((resolve) => setTimeout(resolve, wait));
    const began = performance.now();
    if (!paused && !document.hidden) await update();
    wait = Math.max(seconds * 1000, Math.min(10 * (performance.now() - began), 15000));
  }
}

function togglePause(button) {
  paused = !paused;
  button.setAttribute("aria-pressed", paused);
  button.textContent = paused ? "‖ Updates paused" : "● Live";
}

// ---- Time

// extendSlider follows the growing log, unless the user is moving the slider.
function extendSlider(fresh) {
  const slider = byId("slider");
  if (slider.valueAsNumber === Number(slider.max)) {
    Object.assign(slider, { min: fresh.min, max: fresh.max, value: fresh.max });
  }
}

function connectSlider(slider) {
  let timer;
  slider.addEventListener("input", () => {
    clearTimeout(timer);
    const atEnd = slider.valueAsNumber >= Number(slider.max);
    byId("at").value = atEnd ? "" : new Date(Math.ceil(slider.valueAsNumber)).toISOString();
  });
  // An arrow key makes a change with each press, and each visit to a new moment costs a replay.
  slider.addEventListener("change", () => {
    timer = setTimeout(() => {
      sessionStorage.setItem("sliding", "true");
      slider.form.requestSubmit();
    }, 400);
  });
  if (sessionStorage.getItem("sliding")) slider.focus();
  sessionStorage.removeItem("sliding");
}

// ---- Loading

let loadingTimer;

// loading says what a page that is slow to come is waiting for.
function loading(replays) {
  clearTimeout(loadingTimer);
  loadingTimer = setTimeout(() => {
    byId("main").setAttribute("aria-busy", "true");
    show("loading", replays
      ? "Replaying the log. A large one takes some seconds; press Escape to stay here."
      : "Loading. Press Escape to stay here.");
  }, 300);
}

function notLoading() {
  clearTimeout(loadingTimer);
  byId("main").removeAttribute("aria-busy");
  show("loading", "");
}

// ---- Keys and clicks

// moveInGrid goes to the next link in a direction, past the cells that have none.
function moveInGrid(event) {
  const step = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] }[event.key];
  const cell = event.target.closest("tbody td, tbody th");
  if (!step || !cell) return;
  const rows = cell.closest("tbody").rows;
  for (let row = cell.parentElement.sectionRowIndex, column = cell.cellIndex; ; ) {
    [row, column] = [row + step[0], column + step[1]];
    if (!rows[row] || (step[1] && !rows[row].cells[column])) return;
    const link = rows[row].cells[column]?.querySelector("a");
    if (link) {
      event.preventDefault();
      return link.focus();
    }
  }
}

async function copy(button) {
  const code = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(code);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

addEventListener("keydown", (event) => {
  if (event.key === "Escape") notLoading();
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea, select")) return;
  if (event.key === "/" && byId("search")) {
    event.preventDefault();
    byId("search").focus();
  }
  moveInGrid(event);
});

addEventListener("click", (event) => {
  const target = event.target.closest("a, button");
  if (target?.id === "theme") switchTheme();
  else if (target?.id === "pause") togglePause(target);
  else if (target?.matches(".copy")) copy(target);
  else if (target?.href && !target.hash && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
    loading(new URL(target.href).searchParams.has("at"));
  }
});

addEventListener("submit", (event) => loading(event.target.matches(".plan") || Boolean(byId("at")?.value)));
addEventListener("pageshow", notLoading);

addEventListener("DOMContentLoaded", () => {
  if (byId("slider")) connectSlider(byId("slider"));
  const { refresh, atOnce } = document.body.dataset;
  if (Number(refresh) > 0) keepLive(Number(refresh), atOnce !== undefined);
});
