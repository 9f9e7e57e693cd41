// Giving an instance a label, changing it and taking it back. Each instance has one id, and so one label.

import { post, remove } from "./api.js";

const STORED = "driftline-labels";
const MOST_KEPT = 50;

// A lesson is an instance that was labelled in this tab. It has a `label` only while the server has one.
const lessons = JSON.parse(sessionStorage.getItem(STORED) ?? "[]");

function save() {
  lessons.splice(0, lessons.length - MOST_KEPT);
  try {
    sessionStorage.setItem(STORED, JSON.stringify(lessons.map(({ isBusy, ...lesson }) => lesson)));
  } catch {
    sessionStorage.removeItem(STORED); // they are too large, and last only until the page is reloaded
  }
}

export const lessonsOf = ({ incarnation }) => lessons.filter((lesson) => lesson.incarnation === incarnation);

export const lessonFor = (stats, instance) =>
  lessonsOf(stats).find((lesson) => !lesson.isTakenBack && JSON.stringify(lesson.instance) === JSON.stringify(instance));

export function newLesson({ model, incarnation }, instance) {
  const id = `dashboard-${crypto.getRandomValues(new BigUint64Array(2)).join("")}`;
  lessons.push({ model, incarnation, instance, id });
  return lessons.at(-1);
}

async function send({ model, instance, id, label: earlier }, label) {
  const feedback = { model, ...instance, id, label };
  try {
    return await post("feedback", { ...feedback, amend: earlier !== undefined });
  } catch (error) {
    if (error.code !== "label_conflict") throw error;
    return post("feedback", { ...feedback, amend: true }); // the reply to the first label was lost
  }
}

function outcomeOf(reply, spec) {
  const isAmendment = "rebuild" in reply;
  if (reply.status === "duplicate") return spec.frozen ? "Already recorded. The model is frozen." : "The model has this label already.";
  if (reply.status === "held") return "Held, and learned when its prediction expires.";
  if (reply.status === "not_learned") return `${isAmendment ? "Changed" : "Scored"}, but not learned: the model is frozen.`;
  if (!isAmendment) return "Learned.";
  if (reply.rebuild) return "Changed. The model unlearns the earlier label.";
  return "Changed. The earlier label stays learned beside it, as the model does not keep all the examples to learn anew from.";
}

// Runs one step at a time for a lesson, so a double click counts once. Its `note` tells how the step went.
async function step(lesson, work) {
  if (lesson.isBusy) return;
  Object.assign(lesson, { isBusy: true, hasFailed: false, note: "Sending…" });
  try {
    lesson.note = await work();
  } catch (error) {
    const note = error.code ? error.message : `${error.message} It is safe to try again.`;
    Object.assign(lesson, { note, hasFailed: true });
  }
  lesson.isBusy = false;
  save();
}

export async function teach(lesson, label, spec) {
  if (lesson.label === label && !lesson.isInDoubt) return;
  await step(lesson, async () => {
    lesson.isInDoubt = true; // until a reply says which label the server has
    const reply = await send(lesson, label);
    Object.assign(lesson, { label, revision: reply.revision, isInDoubt: false });
    return outcomeOf(reply, spec);
  });
}

const REFUSALS = {
  forbidden: "Only a key with the scope 'admin' can take a label back. You can still change it.",
  unknown_id: "The model no longer keeps this example, so there is nothing to take back.",
};

export function takeBack(lesson) {
  return step(lesson, async () => {
    const { rebuild } = await remove(["models", lesson.model, "examples"], { id: lesson.id, wait: 2 }).catch((error) => {
      throw Object.assign(error, { message: REFUSALS[error.code] ?? error.message });
    });
    // Its id stays used, so a further label for the instance is a new lesson.
    Object.assign(lesson, { isTakenBack: true, label: undefined });
    if (rebuild.method === "in_place") return "Taken back. Its own words go, and what it taught about others fades with time.";
    return rebuild.state === "done" ? "Taken back and unlearned." : "Taken back. The model unlearns it in the background.";
  });
}
