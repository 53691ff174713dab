// The searchable list of columns. Only one page of rows is in the DOM, so 20,000 columns stay fast.
function enableListing(section) {
  const { legend, rows } = JSON.parse(section.querySelector("#listed").textContent);
  const [table, searchBox, countLabel, moreButton] = ["listing", "search", "count", "more"].map((id) => section.querySelector(`#${id}`));
  const [POSITION, NAME, REASON, SCORE, KIND, PARTNER] = [0, 1, 2, 3, 4, 5];
  const PAGE_SIZE = 50;
  const compareText = new Intl.Collator("en", { numeric: true }).compare;
  const formatScore = new Intl.NumberFormat("en", { minimumSignificantDigits: 4, maximumSignificantDigits: 4, useGrouping: false }).format;
  const headers = [...table.tHead.rows[0].cells];
  const isKept = (row) => ["selected", "required"].includes(row[REASON]);
  // "low score" matches the reason "low-score", and "monthly spend" the name "monthly_spend".
  const normalize = (text) => text.toLowerCase().replace(/[ _-]+/g, " ");
  let rowLimit = PAGE_SIZE;
  // Until a header is clicked, search results are in order of relevance.
  let isSortedByUser = false;
  for (const row of rows) [row[REASON], row[KIND]] = [legend.reasons[row[REASON]], legend.kinds[row[KIND]]];

  // Order: the exact name, then names that contain the query, then other fields that contain it.
  function findRows(query) {
    const pattern = normalize(query);
    const tiers = [[], [], [], []];
    for (const row of rows) {
      const name = normalize(row[NAME]);
      const fields = [isKept(row) ? "kept" : "dropped", row[REASON], row[KIND], row[PARTNER]];
      const tier = [row[NAME] === query, name === pattern, name.includes(pattern), normalize(fields.join("\n")).includes(pattern)].indexOf(true);
      if (tier >= 0) tiers[isSortedByUser ? 0 : tier].push(row);
    }
    return tiers.flat();
  }

  function renderRows() {
    const query = searchBox.value.trim();
    const matches = findRows(query);
    const body = table.tBodies[0];
    body.replaceChildren();
    for (const row of matches.slice(0, rowLimit)) {
      const element = body.insertRow();
      element.classList.toggle("kept", isKept(row));
      headers.forEach(({ className }, index) => Object.assign(element.insertCell(), { className, textContent: row[index] ?? "" }));
      if (row[SCORE] != null) element.cells[SCORE].textContent = formatScore(row[SCORE]);
      if (row[PARTNER]) element.cells[PARTNER].dataset.title = headers[PARTNER].textContent;
    }
    body.querySelectorAll(".name").forEach(insertWordBreaks);
    if (!isSortedByUser) headers[POSITION].ariaSort = query ? null : "ascending";
    countLabel.textContent = `Showing ${body.rows.length} of ${matches.length.toLocaleString("en")}.`;
    moreButton.hidden = matches.length <= rowLimit;
  }

  function sortRows(index) {
    const initialSign = index === SCORE && !legend.lowerIsBetter ? -1 : 1;
    const sign = { ascending: -1, descending: 1 }[headers[index].ariaSort] ?? initialSign;
    const compare = headers[index].classList.contains("number") ? (a, b) => a - b : compareText;
    for (const header of headers) header.ariaSort = null;
    headers[index].ariaSort = sign > 0 ? "ascending" : "descending";
    isSortedByUser = true;
    // Empty cells go last in both directions.
    rows.sort(({ [index]: a }, { [index]: b }) => (a == null || b == null ? (a == null) - (b == null) : sign * compare(a, b)));
    renderRows();
  }

  // Each history entry stores its query, so that Back and Forward restore the box and the list.
  function setQuery(query) {
    searchBox.value = query;
    rowLimit = PAGE_SIZE;
    renderRows();
    history.replaceState({ query }, "");
  }

  const restoreQuery = () => setQuery(history.state?.query ?? searchBox.value);

  headers.forEach((header, index) => header.addEventListener("click", () => sortRows(index)));
  for (const link of section.closest("[data-panel]").querySelectorAll("[data-search]")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      location.hash = link.hash;
      setQuery(link.dataset.search);
      searchBox.scrollIntoView();
    });
  }
  searchBox.addEventListener("input", () => setQuery(searchBox.value));
  moreButton.addEventListener("click", () => { rowLimit += 4 * PAGE_SIZE; renderRows(); });
  window.addEventListener("popstate", restoreQuery);
  restoreQuery();
}
