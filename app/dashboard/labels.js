// The buttons that label the tried instance, and the list of the labels that were given in this tab.

import { $, element, quiet, theirs } from "./dom.js";
import { isReplacement } from "./past.js";
import { lessonFor, lessonsOf, newLesson, takeBack, teach } from "./teaching.js";

const MOST_BUTTONS = 12;
const LIKELIEST_BUTTONS = 5;

let model; // its spec, its stats and its events
let onLabel;
let tried = null; // the instance, and the classes from the likeliest down
let buttons = new Map(); // by class
const items = new WeakMap(); // by lesson. They are kept between updates, so the keyboard's focus is too.

export function offerLabels(current, labelled) {
  const hasOtherClasses = JSON.stringify(current.spec.classes) !== JSON.stringify(model?.spec.classes);
  [model, onLabel] = [current, labelled];
  if (hasOtherClasses) showLabels(tried);
  showLessons();
}

export function showLabels(trial) {
  tried = trial;
  $("labels").replaceChildren();
  buttons = new Map();
  if (!tried) return;
  const { classes } = model.spec;
  const { instance, ranked } = tried;
  const choose = (label) => act(teach(lessonFor(model.stats, instance) ?? newLesson(model.stats, instance), label, model.spec));
  // Of many classes, only the likeliest get a button, and a list has them all.
  const isFew = classes.length <= MOST_BUTTONS;
  for (const label of isFew ? classes : ranked.slice(0, LIKELIEST_BUTTONS)) {
    buttons.set(label, element("button", { onclick: () => choose(label) }, theirs(label)));
  }
  $("labels").append(quiet("Teach it the right label:"), ...buttons.values());
  if (!isFew) {
    const list = classList("Another label");
    $("labels").append(list, element("button", { onclick: () => choose(classes[list.selectedIndex]) }, "Teach"));
  }
  showLessons();
}

const classList = (ariaLabel) => element("select", { ariaLabel }, ...model.spec.classes.map((label) => new Option(label)));

async function act(step) {
  showLessons();
  await step;
  showLessons();
  onLabel();
}

// Under the name that its class has now.
function labelOf({ label }) {
  const former = new Map(Object.entries(model.spec.former_classes ?? {}));
  return label === undefined || model.spec.classes.includes(label) ? label : former.get(String(label));
}

function summary({ text, features }) {
  const texts = typeof text === "string" ? [text] : Object.values(text ?? {});
  const values = Object.entries(features ?? {}).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  return [...texts, ...values].join(" · ");
}

function newItem(lesson) {
  const list = classList("Label");
  // A list changes with each arrow key, so a button sends its choice.
  const change = element("button", { hidden: true }, "Change");
  list.onchange = () => (change.hidden = false);
  change.onclick = () => {
    change.hidden = true;
    act(teach(lesson, model.spec.classes[list.selectedIndex], model.spec));
  };
  const back = element("button", { onclick: () => act(takeBack(lesson)) }, "Take back");
  const controls = element("div", { className: "controls" }, list, change, back);
  const note = element("p", {});
  const node = element("li", {}, theirs(summary(lesson.instance)), controls, note);
  return { node, controls, list, change, back, note, classes: JSON.stringify(model.spec.classes) };
}

function noteOn(lesson) {
  if (lesson.label === undefined || lesson.isBusy) return lesson.note;
  const mayBeUndone = model.events.some((event) => isReplacement(event) && event.revision > lesson.revision);
  const undone = mayBeUndone ? " A later rollback or import may have undone it." : "";
  return lesson.note + undone + (model.spec.max_examples ? "" : " It cannot be taken back, as this model keeps no examples.");
}

function showLessons() {
  const { spec, stats } = model;
  const classes = JSON.stringify(spec.classes);
  const lessons = lessonsOf(stats).reverse();
  const nodes = lessons.map((lesson) => {
    if (items.get(lesson)?.classes !== classes) items.set(lesson, newItem(lesson));
    const { node, controls, list, change, back, note } = items.get(lesson);
    controls.hidden = lesson.label === undefined;
    if (change.hidden && !lesson.isBusy) list.selectedIndex = spec.classes.indexOf(labelOf(lesson));
    back.hidden = !spec.max_examples;
    note.className = lesson.hasFailed ? "failed" : "quiet";
    if (note.textContent !== noteOn(lesson)) note.textContent = noteOn(lesson);
    return node;
  });
  const shown = [...$("lessons").children];
  if (nodes.length !== shown.length || nodes.some((node, index) => node !== shown[index])) $("lessons").replaceChildren(...nodes);
  $("given").hidden = !nodes.length;

  const given = tried && lessonFor(stats, tried.instance);
  for (const [label, button] of buttons) button.ariaPressed = Boolean(given) && labelOf(given) === label;
}
