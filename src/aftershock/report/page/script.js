"use strict";

const FILES_AT_ONCE = 50;
const TESTS_AT_ONCE = 100;
// With no more tests than this to show, their files are unfolded.
const UNFOLDED_TESTS = 25;

const byId = (id) => document.getElementById(id);
const listing = JSON.parse(byId("listing").textContent);
const form = byId("filters");
const flow = document.querySelector(".flow");
const reasonTexts = listing.reasons.map((steps) => steps.join(" ").toLowerCase());
const files = listing.files.map(([path, rows]) => ({
  path,
  tests: rows.map(([name, cause, reason, seconds]) => ({ name, cause, reason, seconds })),
}));
let chosenFile = "";

const runs = (test) => test.cause >= 0;
const secondsOf = (tests) => tests.reduce((sum, test) => sum + (test.seconds ?? 0), 0);
const counted = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

function duration(seconds) {
  if (seconds < 60) return seconds ? `${seconds.toFixed(seconds < 0.1 ? 3 : 2)}s` : "";
  return `${Math.floor(Math.round(seconds) / 60)}m ${Math.round(seconds) % 60}s`;
}

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// Only a part of a long list is put in the page, so its length does not slow the browser.
function showInParts(holder, items, size, draw, noun, start = 0) {
  const drawn = items.slice(start, start + size).map(draw);
  holder.append(...drawn);
  const left = items.length - start - size;
  if (left > 0) {
    const more = element("button", "more", `Show more (${counted(left, noun)} left)`);
    more.addEventListener("click", () => {
      const [first] = showInParts(holder, items, size, draw, noun, start + size);
      const target = first.querySelector("summary") ?? Object.assign(first, { tabIndex: -1 });
      target.focus();
      more.remove();
    });
    holder.append(more);
  }
  return drawn;
}

function drawTest(test, path) {
  const steps = listing.reasons[test.reason].map((step) => element("li", "", step));
  const name = test.name || path;
  return element(
    "div",
    `test ${runs(test) ? "run" : "skip"}`,
    element("span", "verdict", runs(test) ? "runs" : "skipped"),
    name ? element("code", "", name) : element("span", "", "Its tests without a record"),
    element("small", "", path ? "whole file" : duration(test.seconds ?? 0)),
    element("ol", "steps", ...steps),
  );
}

function drawFile({ path, tests, seconds }, isOpen) {
  const named = tests.filter((test) => test.name).length;
  if (!named) return element("div", "file whole", drawTest(tests[0], path));
  const running = tests.filter(runs).length;
  const kind = running === tests.length ? "run" : running ? "mixed" : "skip";
  const holder = element("div", "tests");
  const file = element(
    "details",
    `file ${kind}`,
    element(
      "summary",
      "",
      element("code", "", path),
      element("span", "", counted(named, "test")),
      element("small", "", duration(seconds)),
    ),
    holder,
  );
  const draw = (test) => drawTest(test);
  const fill = () => holder.firstChild || showInParts(holder, tests, TESTS_AT_ONCE, draw, "test");
  file.addEventListener("toggle", fill);
  if ((file.open = isOpen)) fill();
  return file;
}

function matching() {
  const { show, cause, order } = form.elements;
  const [kind, chosenCause] = [show.value, cause.value === "" ? null : Number(cause.value)];
  const words = form.elements.words.value.toLowerCase().split(/\s+/).filter(Boolean);
  const found = [];
  for (const { path, tests: all } of files) {
    if (chosenFile && path !== chosenFile) continue;
    const tests = all.filter((test) => {
      if (kind !== "all" && runs(test) !== (kind === "run")) return false;
      if (chosenCause !== null && test.cause !== chosenCause) return false;
      if (words.length) test.id ??= `${path}::${test.name}`.toLowerCase();
      // All skips share a few reasons, whose words would match them all.
      const reason = runs(test) ? reasonTexts[test.reason] : "";
      return words.every((word) => test.id.includes(word) || reason.includes(word));
    });
    if (tests.length) found.push({ path, tests, seconds: secondsOf(tests) });
  }
  if (order.value === "time") {
    const slowestFirst = (one, other) => other.seconds - one.seconds;
    found.sort(slowestFirst).forEach((file) => file.tests.sort(slowestFirst));
  }
  return found;
}

function tally(found) {
  if (!found.length) return "No test matches.";
  const tests = found.reduce((sum, file) => sum + file.tests.filter((test) => test.name).length, 0);
  const whole = found.filter((file) => file.tests.every((test) => !test.name)).length;
  const place = chosenFile || counted(found.length - whole, "file");
  const amounts = tests ? [`${counted(tests, "test")} in ${place}`] : [];
  if (whole) amounts.push(counted(whole, "whole file"));
  return [amounts.join(" and "), duration(secondsOf(found))].filter(Boolean).join(" · ");
}

function refresh() {
  const found = matching();
  const { cause, words } = form.elements;
  const count = found.reduce((sum, file) => sum + file.tests.length, 0);
  const draw = (file) => drawFile(file, count <= UNFOLDED_TESTS || found.length === 1);
  byId("files").replaceChildren();
  showInParts(byId("files"), found, FILES_AT_ONCE, draw, "file");
  byId("tally").textContent = tally(found);
  byId("clear").hidden = !(chosenFile || cause.value || words.value);
  for (const button of flow.querySelectorAll("button")) {
    const { dataset } = button;
    button.ariaPressed = String(dataset.cause === cause.value || dataset.file === chosenFile);
  }
  highlight();
}

// Brings out the ribbons of one row of the picture, or else of the row that was chosen.
function highlight(row) {
  row ??= flow.querySelector('[aria-pressed="true"]')?.parentElement;
  flow.classList.toggle("focused", Boolean(row));
  for (const ribbon of flow.querySelectorAll("path")) {
    const isOwn = Boolean(row) && ribbon.dataset[row.parentElement.className] === row.dataset.row;
    ribbon.classList.toggle("own", isOwn);
  }
}

function choose(button) {
  const chosen = button.ariaPressed === "true" ? {} : button.dataset;
  chosenFile = chosen.file ?? "";
  form.elements.cause.value = chosen.cause ?? "";
  form.elements.show.value = "run";
  refresh();
  byId("tally").scrollIntoView({ block: "nearest" });
}

function setUpTheme() {
  let isDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const label = () => (byId("theme").textContent = isDark ? "Light theme" : "Dark theme");
  byId("theme").addEventListener("click", () => {
    isDark = !isDark;
    document.documentElement.style.colorScheme = isDark ? "dark" : "light";
    label();
  });
  label();
}

async function copy(button) {
  const setting = button.previousElementSibling;
  getSelection().selectAllChildren(setting);
  try {
    await navigator.clipboard.writeText(setting.textContent);
    button.textContent = "Copied";
  } catch {
    // Over plain HTTP there is no clipboard.
    button.textContent = "Selected";
  }
}

listing.causes.forEach((cause, number) => form.elements.cause.add(new Option(cause, number)));
form.elements.show.value = listing.causes.length ? "run" : "skip";
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", ({ target }) => {
  // A skipped test has no cause.
  if (target.name === "cause") form.elements.show.value = "run";
  if (target.value === "skip" && target.name === "show") form.elements.cause.value = "";
  refresh();
});
byId("clear").addEventListener("click", () => {
  chosenFile = form.elements.cause.value = form.elements.words.value = "";
  refresh();
  form.elements.words.focus();
});
for (const button of flow.querySelectorAll("button")) {
  button.addEventListener("click", () => choose(button));
}
for (const name of ["pointerover", "focusin"]) {
  flow.addEventListener(name, ({ target }) => highlight(target.closest("[data-row]")));
}
for (const name of ["pointerleave", "focusout"]) flow.addEventListener(name, () => highlight());
for (const button of document.querySelectorAll(".copy")) {
  button.addEventListener("click", () => copy(button));
}
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("[type=search], select")) {
    event.preventDefault();
    form.elements.words.focus();
  }
});
setUpTheme();
document.body.classList.add("has-script");
refresh();
