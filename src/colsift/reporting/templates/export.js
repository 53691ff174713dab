// Copy buttons, and the export of a table as spreadsheet cells.
const FEEDBACK_MILLISECONDS = 2000;
let clearFeedback = () => {};

// Only the last button that was pressed shows a message, and only briefly.
function showFeedback(button, message) {
  clearFeedback();
  const label = button.textContent;
  const timer = setTimeout(() => clearFeedback(), FEEDBACK_MILLISECONDS);
  button.textContent = message;
  clearFeedback = () => {
    clearTimeout(timer);
    button.textContent = label;
  };
}

function setClipboard(event, text) {
  event.clipboardData.setData("text/plain", text);
  event.preventDefault();
}

// Unlike navigator.clipboard, execCommand also works in a page that is served without TLS.
function copyText(button, text) {
  const listener = (event) => setClipboard(event, text);
  window.addEventListener("copy", listener);
  showFeedback(button, document.execCommand("copy") ? "Copied" : "Copy failed");
  window.removeEventListener("copy", listener);
}

// Headings hold users' text. An apostrophe stops a spreadsheet from evaluating it as a formula.
function formatCell(cell, separator) {
  if (cell.tagName === "TD") return cell.textContent.replaceAll(",", "");
  const text = (cell.dataset.text ?? cell.textContent).replace(/^(?=\s*[=+\-@])/, "'");
  return separator === "," || text.includes('"') ? `"${text.replaceAll('"', '""')}"` : text;
}

function formatRows(rows, separator) {
  return rows.map((cells) => `${cells.map((cell) => formatCell(cell, separator)).join(separator)}\r\n`).join("");
}

function downloadCsv(text, fileName) {
  // Without a byte order mark, Excel doesn't read the file as UTF-8.
  const href = `data:text/csv;charset=utf-8,${encodeURIComponent(`\ufeff${text}`)}`;
  Object.assign(document.createElement("a"), { href, download: fileName }).click();
}

function enableCopyButton(box) {
  const [button, source] = [box.querySelector("button"), box.querySelector("textarea, pre")];
  button.hidden = false;
  button.addEventListener("click", () => copyText(button, source.value ?? source.textContent));
}

function enableExports(section) {
  const rows = [...section.querySelector("table").rows].map((row) => [...row.cells]);
  for (const button of section.querySelectorAll("[data-export]")) {
    button.hidden = false;
    button.addEventListener("click", () => {
      if (button.dataset.export === "csv") downloadCsv(formatRows(rows, ","), `${section.id}.csv`);
      else copyText(button, formatRows(rows, "\t"));
    });
  }
  // Cells that are selected by hand are copied in the same form.
  section.addEventListener("copy", (event) => {
    const isSelected = (cell) => getSelection().containsNode(cell, true);
    const selected = rows.map((cells) => cells.filter(isSelected)).filter((cells) => cells.length);
    if (selected.flat().length > 1) setClipboard(event, formatRows(selected, "\t"));
  });
}
