// The page's address, which holds the chosen model and those overlaid on it.

export function view() {
  const address = new URLSearchParams(location.hash.slice(1));
  const chosen = address.get("model");
  return { chosen, overlaid: [...new Set(address.getAll("with"))].filter((name) => name !== chosen) };
}

export function addressOf(chosen, overlaid = view().overlaid) {
  const others = overlaid.filter((name) => name !== chosen).map((name) => ["with", name]);
  return `#${new URLSearchParams([["model", chosen], ...others])}`;
}

export function setOverlaid(name, isWanted) {
  const { chosen, overlaid } = view();
  const others = overlaid.filter((other) => other !== name);
  location.hash = addressOf(chosen, isWanted ? [...others, name] : others);
}
