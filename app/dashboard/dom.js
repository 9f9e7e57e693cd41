// Building the page. A string always becomes a text node, so users' text is never markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Isolated, so that right-to-left text cannot reorder what stands around it.
export const theirs = (value) => element("bdi", {}, String(value));

export const quiet = (...children) => element("span", { className: "quiet" }, ...children);

export const row = (...cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));

export const percent = (share) => (share == null ? "–" : `${(100 * share).toFixed(1)}%`);

export const count = (number) => (number == null ? "–" : number.toLocaleString("en"));

export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export const dateAndTime = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

export const timeOfDay = (time) => new Date(time).toLocaleTimeString();

// Leaves a node alone while it would look the same, so that a selection and the focus outlast a poll.
export function update(node, ...children) {
  const wanted = element("div", {}, ...children);
  if (wanted.innerHTML !== node.innerHTML) node.replaceChildren(...wanted.childNodes);
}

const orElse = (rows, whenEmpty) => (rows.length || !whenEmpty ? rows : [row(quiet(whenEmpty))]);

export function fill(table, rows, whenEmpty) {
  table.tBodies[0].replaceChildren(...orElse(rows, whenEmpty));
}

// As `fill`, for rows without handlers that are built again at each poll.
export function refill(table, rows, whenEmpty) {
  update(table.tBodies[0], ...orElse(rows, whenEmpty));
}

// A row whose background is a bar of that share of its width.
export function bar(share, ...cells) {
  const node = Object.assign(row(...cells), { className: "bar" });
  node.style.setProperty("--share", `${100 * share}%`);
  return node;
}

// Rows of [name, amount], each with a bar.
export function bars(amounts, largest = Math.max(...amounts.map(([, amount]) => Math.abs(amount))), show = theirs) {
  return amounts.map(([name, amount]) => {
    const figure = (amount > 0 ? "+" : "") + (Math.abs(amount) < 1000 ? amount.toPrecision(3) : count(Math.round(amount)));
    const node = bar(Math.abs(amount) / (largest || 1), show(name), figure);
    node.title = name;
    node.classList.toggle("against", amount < 0);
    return node;
  });
}
