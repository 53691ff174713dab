// Phones show no scroll bar, so a table that overflows gets a hint.
function addScrollHint(box) {
  const hint = Object.assign(document.createElement("p"), { className: "aside scroll-hint screen-only", textContent: "Scroll the table sideways for more →" });
  box.before(hint);
  new ResizeObserver(() => { hint.hidden = box.scrollWidth <= box.clientWidth + 1; }).observe(box);
}

// Let a long name wrap after an underscore or a slash, or before a capital, instead of mid-word.
function insertWordBreaks(element) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  for (const node of nodes) {
    const words = node.data.split(/(?<=[_/\\])|(?<=\p{L}{2}\.)|(?<=\p{Ll}{2})(?=\p{Lu}\p{Ll})/u);
    node.replaceWith(...words.flatMap((word, index) => (index ? [document.createElement("wbr"), word] : [word])));
  }
}

// A browser would break a line after any hyphen of an option such as --n-clusters.
function preventOptionBreaks(code) {
  const parts = code.textContent.split(/(?<=^|\s)(--[a-z-]{1,24})/);
  const createOption = (textContent) => Object.assign(document.createElement("span"), { className: "option", textContent });
  code.replaceChildren(...parts.map((part, index) => (index % 2 ? createOption(part) : part)));
}

// Each radio button has a panel. Only the displayed one is in the document, so IDs stay unique.
function enableSwitch(fieldset) {
  const selector = `[data-panel="${fieldset.dataset.switch}"]`;
  let displayed = fieldset.parentElement.querySelector(selector);
  const templates = fieldset.parentElement.querySelectorAll(":scope > template");
  const panels = [displayed, ...[...templates].map((template) => template.content.querySelector(selector))];
  const initialised = new Set([displayed]);
  fieldset.disabled = false;
  fieldset.addEventListener("change", ({ target }) => {
    const panel = panels.find(({ dataset }) => dataset.value === target.value);
    displayed.replaceWith(panel);
    displayed = panel;
    if (!initialised.has(panel)) initialiseElements(panel);
    initialised.add(panel);
  });
}

function initialiseElements(root) {
  root.querySelectorAll(".scrolls").forEach(addScrollHint);
  root.querySelectorAll("code").forEach(preventOptionBreaks);
  root.querySelectorAll(".name, header > .aside, pre").forEach(insertWordBreaks);
  root.querySelectorAll(".copyable").forEach(enableCopyButton);
  root.querySelectorAll("[data-exports]").forEach(enableExports);
  root.querySelectorAll("#columns:has(#listed)").forEach(enableListing);
  root.querySelectorAll("[data-switch]").forEach(enableSwitch);
}

initialiseElements(document);
