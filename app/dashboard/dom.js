// Building the page. A string always becomes a text node, so users' text is never markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Isolated, so that right-to-left text cannot reorder what stands around it.
export const theirs = (value) => element("bdi", {}, String(value));

export const row = (...cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));

export const percent = (share) => (share == null ? "–" : `${(100 * share).toFixed(1)}%`);

export const count = (number) => (number == null ? "–" : number.toLocaleString("en"));

export function fill(table, rows, whenEmpty) {
  table.tBodies[0].replaceChildren(...(rows.length || !whenEmpty ? rows : [row(whenEmpty)]));
}

// Rows of [name, amount], each with a bar.
export function bars(amounts, largest = Math.max(...amounts.map(([, amount]) => Math.abs(amount)))) {
  return amounts.map(([name, amount]) => {
    const bar = row(theirs(name), (amount > 0 ? "+" : "") + amount.toPrecision(3));
    bar.title = name;
    bar.className = amount < 0 ? "bar against" : "bar";
    bar.style.setProperty("--share", `${(100 * Math.abs(amount)) / (largest || 1)}%`);
    return bar;
  });
}
