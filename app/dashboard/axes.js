// The two things that the charts can run along: the model's revisions, or the date.

import { count, dateAndTime } from "./dom.js";

const MINUTE = 60_000;
const DAY = 24 * 60 * MINUTE;

// In two lines, and as exact as a chart that spans so long needs.
function shortDate(time, span) {
  const date = new Date(time);
  const clock = { timeStyle: span < 20 * MINUTE ? "medium" : "short", hourCycle: "h23" };
  const rest = span > 10 * DAY ? date.getFullYear() : date.toLocaleTimeString([], clock);
  return `${date.toLocaleDateString([], { month: "short", day: "numeric" })}\n${rest}`;
}

const nearest = (points, revision) =>
  points.reduce((best, point) => (Math.abs(point.revision - revision) < Math.abs(best.revision - revision) ? point : best));

const isRecorded = (point) => Number.isInteger(point.revision) && !point.isUndated;

export const AXES = {
  revision: {
    title: "Revision: labels and changes so far",
    lines: 3, // of a tick
    leastSpan: 5,
    of: (item) => item.revision,
    // Under each number stands the date of the chosen model's nearest point.
    ticks(ticks, points) {
      const dated = points.filter(isRecorded);
      const timeAt = (tick) => nearest(dated, tick).time;
      const span = dated.length && timeAt(ticks.at(-1)) - timeAt(ticks[0]);
      return ticks.map((tick) => {
        if (!Number.isInteger(tick)) return "";
        return dated.length && tick <= points.at(-1).revision ? `${count(tick)}\n${shortDate(timeAt(tick), span)}` : count(tick);
      });
    },
    legend(revision, points) {
      const point = points.find((point) => point.revision === revision && isRecorded(point));
      return `revision ${count(Math.ceil(revision))}${point ? `, ${dateAndTime(point.time)}` : ""}`;
    },
  },
  date: {
    title: "Date and time, in your time zone",
    lines: 2,
    leastSpan: 5,
    isTime: true,
    of: (item) => item.time / 1000,
    ticks: (ticks) => ticks.map((tick) => shortDate(1000 * tick, 1000 * (ticks.at(-1) - ticks[0]))),
    legend: (seconds) => dateAndTime(1000 * seconds),
  },
};
