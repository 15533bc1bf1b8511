// The address holds the whole view, as #kind/section?setting=value, and the page is made to agree with it.
const { configs, scores, specs, frames } = JSON.parse(document.getElementById("payload").textContent);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const FIRST_ROWS = 10;
const NARROW_WIDTH = 700;
// A chart shrinks no further than this to fit, so that its labels stay legible. Then it scrolls.
const LEAST_SCALE = 0.9;
const articles = all("article");
const links = all("nav a, a.link").map((link) => [link, link.hash.slice(1)]);
const pageTitle = document.title;
const updates = [];
// Stands for the scroll to an address while that is under way. The reader's own scrolling ends it.
let arrival = null;

function address() {
  const [path, query] = location.hash.slice(1).split("?");
  const [slug, section] = path.split("/");
  return { path, slug, section, settings: new URLSearchParams(query) };
}

function hashOf(path, settings) {
  return `#${path}${settings.size ? `?${settings}` : ""}`;
}

// A null value returns a setting to its default.
function change(name, value, path = address().path) {
  const { settings } = address();
  value === null ? settings.delete(name) : settings.set(name, value);
  history.replaceState(history.state, "", hashOf(path, settings));
  showSettings();
}

// All method menus share one setting. Any other menu has its own.
const settingOf = (menu) => (menu.name === "method" ? "method" : `${menu.closest("[data-name]").dataset.name}.${menu.name}`);
const isShown = (element) => !element.closest("article[hidden]");
const isOpen = (element) => isShown(element) && element.closest("details").open;
const sectionNamed = (name) => all("details").find((section) => section.dataset.section === name && isShown(section));

async function showPlace() {
  const { path, slug, section, settings } = address();
  const named = articles.find((article) => article.dataset.slug === slug);
  const chosen = named ?? articles[0];
  const kind = chosen.querySelector("h2").textContent;
  articles.forEach((article) => (article.hidden = article !== chosen));
  all("nav a").forEach((link, index) => (link.ariaCurrent = String(articles[index] === chosen)));
  document.title = named ? `${kind} · ${pageTitle}` : pageTitle;
  const notice = document.getElementById("unknown");
  notice.hidden = !((slug && !named) || (section && !sectionNamed(section)));
  notice.textContent = `This report has nothing at “${path}”. It shows ${kind} instead.`;
  for (const part of all("details").filter(isShown)) {
    const wanted = settings.get(part.dataset.section) ?? ("open" in part.dataset ? "open" : "shut");
    part.open = wanted === "open" || part.dataset.section === section;
  }
  const target = notice.hidden ? sectionNamed(section) ?? (named && document.querySelector("nav")) : notice;
  const left = history.state?.scrolled;
  const scroll = () => (left === undefined ? target?.scrollIntoView() : scrollTo(0, left));
  // Charts grow as they are drawn, and push down what follows them, so the page scrolls again once they are done.
  const thisArrival = (arrival = {});
  const drawn = showSettings();
  scroll();
  await drawn;
  if (arrival === thisArrival) {
    scroll();
    arrival = null;
  }
}

function showSettings() {
  const { slug, section, settings } = address();
  for (const menu of all("select").filter(isShown)) {
    menu.selectedIndex = Math.max(0, [...menu.options].findIndex(({ value }) => value === settings.get(settingOf(menu))));
  }
  // Every link carries the present settings, whether it is followed or copied.
  if (section) settings.set(section, "open");
  for (const [link, path] of links) {
    link.href = hashOf(path.startsWith("/") ? slug + path : path, settings);
  }
  return Promise.all(updates.map((update) => update()));
}

function rowsOf(frame) {
  const columns = Object.entries(frame);
  return columns[0][1].values.map((_, row) =>
    Object.fromEntries(columns.map(([key, { values, names }]) => [key, names ? names[values[row]] : values[row]])),
  );
}

function setUpFigure(figure) {
  const chart = JSON.parse(figure.dataset.chart);
  const frame = figure.querySelector(".chart");
  const empty = figure.querySelector(".empty");
  const menu = (name) => figure.querySelector(`select[name=${name}]`);
  const specFor = (isNarrow) => {
    const shape = chart.shapes.reduce((index, [name, own]) => index * (Math.max(...own) + 1) + own[menu(name).selectedIndex], 0);
    const fill = (_, part) => {
      if (!part?.slot) return part;
      const { value } = menu(part.slot);
      return part.part === "value" ? value : scores.find((score) => score.value === value)[part.part];
    };
    return JSON.stringify({ ...specs[chart.specs[2 * shape + isNarrow]], config: configs[Number(isNarrow)] }, fill);
  };
  const embed = (place, spec, more) => {
    const whole = { ...JSON.parse(spec), data: { values: rowsOf(frames[chart.frame]) }, ...more };
    // Vega warns of every layer that has no marks, such as the rings, so it logs only errors.
    return vegaEmbed(place, whole, { actions: false, renderer: "svg", logLevel: 1 });
  };
  let drawn = Promise.resolve();
  let latest = "";
  const update = () => {
    const spec = isOpen(figure) ? specFor(innerWidth <= NARROW_WIDTH) : latest;
    if (spec === latest) return drawn;
    latest = spec;
    figure.ariaBusy = "true";
    // One drawing waits for the last, so that quick changes end on the latest choice.
    drawn = drawn.then(async (earlier) => {
      earlier?.finalize();
      const result = await embed(frame, spec);
      const svg = frame.querySelector("svg");
      svg.style.minWidth = `${LEAST_SCALE * svg.getAttribute("width")}px`;
      empty.hidden = Boolean(svg.querySelector(".role-mark:is(.mark-symbol, .mark-rect) > *"));
      figure.ariaBusy = String(spec !== latest);
      return result;
    });
    return drawn;
  };
  updates.push(update);
  figure.querySelector(".save").addEventListener("click", async () => {
    const result = await embed(document.createElement("div"), specFor(false), { title: chart.heading });
    const href = URL.createObjectURL(new Blob([await result.view.toSVG()], { type: "image/svg+xml" }));
    result.finalize();
    Object.assign(document.createElement("a"), { href, download: `${figure.dataset.file}.svg` }).click();
  });
}

function byColumn(column, sign) {
  return (first, second) => {
    const [a, b] = [first.cells[column], second.cells[column]];
    if (!("value" in a.dataset)) return sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
    // Undefined scores go last either way.
    const [x, y] = [parseFloat(a.dataset.value), parseFloat(b.dataset.value)];
    return Number.isNaN(x) - Number.isNaN(y) || sign * (x - y);
  };
}

// Hide the last columns until the table fits, so that no number is ever cut. Return how many were hidden.
function hideColumnsThatDoNotFit(holder, isWanted) {
  const table = holder.querySelector("table");
  const rows = [...table.rows];
  const show = (column, isOn) => rows.forEach((row) => (row.cells[column].hidden = !isOn));
  const nColumns = rows[0].cells.length;
  for (let column = 0; column < nColumns; column++) show(column, true);
  let nShown = nColumns;
  while (isWanted && nShown > 1 && table.offsetWidth > holder.clientWidth) show(--nShown, false);
  return nColumns - nShown;
}

function setUpTable(table) {
  const body = table.querySelector("tbody");
  const menu = table.querySelector("select");
  const moreRows = table.querySelector(".more.rows");
  const moreColumns = table.querySelector(".more.columns");
  const rows = [...body.rows];
  const headings = all("th", table);
  const { name } = table.dataset;
  const isSet = (setting) => address().settings.has(`${name}.${setting}`);
  const toggle = (setting) => change(`${name}.${setting}`, isSet(setting) ? null : "");
  updates.push(() => {
    if (!isOpen(table)) return;
    const sign = isSet("down") ? -1 : 1;
    const column = headings.findIndex((heading) => heading.textContent === address().settings.get(`${name}.sort`));
    headings.forEach((heading, index) => (heading.ariaSort = index !== column ? null : sign > 0 ? "ascending" : "descending"));
    const wanted = rows.filter((row) => !menu || row.dataset.method === menu.value);
    if (column >= 0) wanted.sort(byColumn(column, sign));
    // A button that would add only a row or two is more bother than those rows.
    const isLong = wanted.length > FIRST_ROWS + 2;
    body.replaceChildren(...(isLong && !isSet("all") ? wanted.slice(0, FIRST_ROWS) : wanted));
    table.querySelector(".empty").hidden = wanted.length > 0;
    moreRows.hidden = !isLong;
    moreRows.textContent = isSet("all") ? "Show fewer rows" : `Show all ${wanted.length} rows`;

    for (const row of body.rows) {
      headings.forEach((heading, index) => (row.cells[index].dataset.heading = heading.textContent));
    }
    table.classList.toggle("cards", isSet("cards"));
    const nHidden = hideColumnsThatDoNotFit(table, !isSet("cards"));
    moreColumns.hidden = !nHidden && !isSet("cards");
    moreColumns.textContent = nHidden ? `Show ${nHidden} more ${nHidden > 1 ? "columns" : "column"}` : "Show as a table";
  });
  for (const heading of headings) {
    heading.addEventListener("click", () => {
      change(`${name}.down`, heading.ariaSort === "ascending" ? "" : null);
      change(`${name}.sort`, heading.textContent);
    });
  }
  moreRows.addEventListener("click", () => toggle("all"));
  moreColumns.addEventListener("click", () => toggle("cards"));
}

function setUpSection(part) {
  part.addEventListener("toggle", () => {
    const { path, slug, section, settings } = address();
    const name = part.dataset.section;
    const [state, usual] = [part.open, "open" in part.dataset].map((open) => (open ? "open" : "shut"));
    const wanted = name === section ? "open" : settings.get(name) ?? usual;
    if (isShown(part) && state !== wanted) change(name, state === usual ? null : state, name === section ? slug : path);
  });
}

all("figure").forEach(setUpFigure);
all(".table").forEach(setUpTable);
all("details").forEach(setUpSection);
addEventListener("change", ({ target }) => change(settingOf(target), target.value));
addEventListener("hashchange", showPlace);
addEventListener("resize", showSettings);
for (const event of ["wheel", "touchmove", "keydown", "pointerdown"]) {
  addEventListener(event, () => (arrival = null), { passive: true });
}
// A reload, or going back, returns to where the reader was.
history.scrollRestoration = "manual";
addEventListener("scrollend", () => arrival || history.replaceState({ scrolled: scrollY }, ""));
for (const [link] of links) {
  // Following a link to the present address changes nothing, so no event would bring its section into view.
  link.addEventListener("click", () => {
    if (link.hash !== location.hash) return;
    history.replaceState(null, "");
    showPlace();
  });
}
showPlace();
