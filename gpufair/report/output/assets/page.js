// The address holds the whole view, as #kind/section?setting=value, and the page is made to agree with it.
const { configs, scores, specs, frames } = JSON.parse(document.getElementById("payload").textContent);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const FIRST_ROWS = 10;
const NARROW_WIDTH = 700;
// A chart shrinks no further than this to fit, so that its labels stay legible. Then it scrolls.
const LEAST_SCALE = 0.9;
const articles = all("article");
const updates = [];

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
  history.replaceState(null, "", hashOf(path, settings));
  showSettings();
}

// All method menus share one setting. Any other menu has its own.
const settingOf = (menu) => (menu.name === "method" ? "method" : `${menu.closest("[data-name]").dataset.name}.${menu.name}`);
const isShown = (element) => !element.closest("article[hidden]");
const sectionNamed = (name) => all("details").find((section) => section.dataset.section === name && isShown(section));

function showPlace() {
  const { path, slug, section, settings } = address();
  const named = articles.find((article) => article.dataset.slug === slug);
  const chosen = named ?? articles[0];
  articles.forEach((article) => (article.hidden = article !== chosen));
  all("nav a").forEach((link, index) => (link.ariaCurrent = String(articles[index] === chosen)));
  const notice = document.getElementById("unknown");
  notice.hidden = !((slug && !named) || (section && !sectionNamed(section)));
  notice.textContent = `This report has nothing at “${path}”. It shows ${chosen.querySelector("h2").textContent} instead.`;
  for (const part of all("details").filter(isShown)) {
    const wanted = settings.get(part.dataset.section) ?? ("open" in part.dataset ? "open" : "shut");
    part.open = wanted === "open" || part.dataset.section === section;
  }
  showSettings();
  (notice.hidden ? sectionNamed(section) ?? (named && document.querySelector("nav")) : notice)?.scrollIntoView();
}

function showSettings() {
  const { settings } = address();
  for (const menu of all("select").filter(isShown)) {
    menu.selectedIndex = Math.max(0, [...menu.options].findIndex(({ value }) => value === settings.get(settingOf(menu))));
  }
  updates.forEach((update) => update());
}

function rowsOf(frame) {
  const columns = Object.entries(frame);
  return columns[0][1].values.map((_, row) =>
    Object.fromEntries(columns.map(([key, { values, names }]) => [key, names ? names[values[row]] : values[row]])),
  );
}

function setUpFigure(figure) {
  const chart = JSON.parse(figure.dataset.chart);
  const [frame, empty] = [".chart", ".empty"].map((selector) => figure.querySelector(selector));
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
  let [drawn, latest, isNear] = [Promise.resolve(), "", false];
  const update = () => {
    const spec = isNear && isShown(figure) ? specFor(innerWidth <= NARROW_WIDTH) : latest;
    if (spec === latest) return;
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
  };
  updates.push(update);
  new IntersectionObserver((entries) => {
    isNear = entries.at(-1).isIntersecting;
    update();
  }, { rootMargin: "1500px" }).observe(figure);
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

function setUpTable(table) {
  const [body, menu, more, empty] = ["tbody", "select", ".more", ".empty"].map((selector) => table.querySelector(selector));
  const [rows, headings, { name }] = [[...body.rows], all("th", table), table.dataset];
  const isWhole = () => address().settings.has(`${name}.all`);
  updates.push(() => {
    if (!isShown(table)) return;
    const { settings } = address();
    const sign = settings.has(`${name}.down`) ? -1 : 1;
    const column = headings.findIndex((heading) => heading.textContent === settings.get(`${name}.sort`));
    headings.forEach((heading, index) => (heading.ariaSort = index !== column ? null : sign > 0 ? "ascending" : "descending"));
    const wanted = rows.filter((row) => !menu || row.dataset.method === menu.value);
    if (column >= 0) wanted.sort(byColumn(column, sign));
    body.replaceChildren(...(isWhole() ? wanted : wanted.slice(0, FIRST_ROWS)));
    empty.hidden = wanted.length > 0;
    more.hidden = wanted.length <= FIRST_ROWS;
    more.textContent = isWhole() ? "Show fewer" : `Show all ${wanted.length}`;
  });
  for (const heading of headings) {
    heading.addEventListener("click", () => {
      change(`${name}.down`, heading.ariaSort === "ascending" ? "" : null);
      change(`${name}.sort`, heading.textContent);
    });
  }
  more.addEventListener("click", () => change(`${name}.all`, isWhole() ? null : ""));
}

function setUpSection(part) {
  part.addEventListener("toggle", () => {
    const { path, slug, section, settings } = address();
    const name = part.dataset.section;
    const [state, usual] = [part.open, "open" in part.dataset].map((isOpen) => (isOpen ? "open" : "shut"));
    const wanted = name === section ? "open" : settings.get(name) ?? usual;
    if (isShown(part) && state !== wanted) change(name, state === usual ? null : state, name === section ? slug : path);
  });
}

// A link keeps the settings, so that kinds of graph can be compared.
function setUpLink(link) {
  const path = link.hash.slice(1);
  link.addEventListener("click", () => {
    const { slug, section, settings } = address();
    if (section) settings.set(section, "open");
    link.hash = hashOf(path.startsWith("/") ? slug + path : path, settings);
  });
}

all("figure").forEach(setUpFigure);
all(".table").forEach(setUpTable);
all("details").forEach(setUpSection);
all("nav a, a.link").forEach(setUpLink);
addEventListener("change", ({ target }) => change(settingOf(target), target.value));
addEventListener("hashchange", showPlace);
addEventListener("resize", showSettings);
showPlace();
