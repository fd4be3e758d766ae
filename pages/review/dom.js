function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

function button(key, words, act) {
  return onClick(element("button", key ? element("kbd", key) : "", words), act);
}

function onClick(node, act) {
  node.onclick = (event) => {
    // The second click of a double click would fall on whatever has taken the button's place.
    if (event.detail <= 1 || node.dataset.do === "nextHit") act();
  };
  return node;
}

// Digits go by the key's place, so that the keypad and AZERTY's top row work too.
function keyOf(event) {
  if (event.key === "/") return "/"; // Which some keyboards have above the 7.
  return /^(?:Digit|Numpad)(\d)$/.exec(event.code)?.[1] ?? event.key.toUpperCase();
}

function searchBox() {
  return document.querySelector(".st-key-search input");
}
