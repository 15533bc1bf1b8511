"""The page in Chromium, offline."""

import json
import shutil

import pytest

import gpufair
from analysis.made_up import GOOD, rows_of, write_store
from samples import cliques
from sweep.kit import ABCD, method, sweep, write_spec  # noqa: F401

# ruff: noqa: F811
playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
pytestmark = [pytest.mark.xdist_group("page"), pytest.mark.slow]

NAME = '=a</script><img src=x onerror="console.error(1)">&_$\\'
FLAGS = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
EASY, HARD = "#1-abcd-xi-0-1", "#2-abcd-xi-0-5"


@pytest.fixture(scope="module")
def report(sweep, tmp_path_factory):
    folder, data = tmp_path_factory.mktemp("page"), cliques([6, 7, 8])
    nodes = (
        f'node [ id {node} label "<b>{node}</b>" club {club} side {node % 2} ]'
        for node, club in enumerate(data.truth[::-1])
    )
    edges = (f"edge [ source {a} target {b} ]" for a, b in data.graph.edges)
    (folder / "named.gml").write_text("\n".join(["graph [", *nodes, *edges, "]"]))
    named = f"[[graphs]]\nname = '{NAME}'\nfile = 'named.gml'\ntruth_column = 'club'\ngroups = 'side'\n"
    methods = method("louvain", resolution=[0.5, 1.0]), method("cnm"), method("leiden"), method("single")
    spec = write_spec(folder, f"{ABCD}xi = [0.1, 0.5]\ninstances = 3\n{named}", *methods)
    sweep(spec, folder / "out", progress=False)
    return gpufair.Report(folder / "out")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=20_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def visit(browser, report):
    """Return a function that opens an address. No test may cause a message in the console, or any other request."""
    page = browser.new_page()
    address = report.write().as_uri()
    problems = []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: request.url.startswith("file:") or problems.append(request.url))

    def open_at(place="", other=None):
        page.goto((other.as_uri() if other else address) + place)
        return page

    yield open_at
    page.close()
    assert problems == []


def part(page, name):
    return page.locator(f"[data-name={name}]:visible")


def choose(holder, **choices):
    for name, value in choices.items():
        holder.locator(f"select[name={name}]").select_option(value)


def test_it_opens_with_the_answer_and_a_table_that_sorts(visit, report):
    page = visit()
    expect(page.locator(".verdict").first).to_have_text(f"Overall, use {report.best()}.")
    expect(page.locator(".verdict").first).to_be_in_viewport()
    table = part(page, "overall")
    for is_falling in (False, True):
        table.get_by_role("button", name="abcd xi=0.5").click()
        values = [float(cell.get_attribute("data-value")) for cell in table.locator("td:nth-child(6)").all()]
        assert values == pytest.approx(sorted(report.table("overall")["abcd xi=0.5"], reverse=is_falling), rel=1e-5)


def test_names_stay_text(visit):
    page = visit()
    page.locator("nav a").last.click()
    expect(page.locator("article h2:visible")).to_have_text(NAME)
    page.locator("h3:visible", has_text="Protected groups").click()
    expect(part(page, "group_tests")).to_contain_text("by chance")
    page.locator("h3:visible", has_text="Whom does it fail?").click()
    expect(part(page, "worst_nodes")).to_contain_text("</b>")
    assert page.locator("img, td b").count() == 0


def test_the_view_outlives_a_change_of_graph_back_and_a_reload(visit, report):
    page = visit(f"{HARD}/whom")
    expect(part(page, "flows")).to_be_in_viewport()
    choose(part(page, "worst_communities"), method="single")
    choose(part(page, "tradeoff"), x="ari")

    def assert_shows(kind, name):
        expect(page.locator("article h2:visible")).to_have_text(kind)
        for menu in page.locator("select[name=method]:visible").all():
            expect(menu).to_have_value(name)
        nodes = report.table("worst_nodes", kind).query("method == @name")["node"].tolist()
        expect(part(page, "worst_nodes").locator("td:first-child")).to_have_text(nodes)
        expect(part(page, "tradeoff").locator("select[name=x]")).to_have_value("ari")

    page.locator("nav a").first.click()
    assert_shows("abcd xi=0.1", "single")
    choose(part(page, "worst_nodes"), method="cnm")
    page.go_back()
    assert_shows("abcd xi=0.5", "single")
    page.reload()
    assert_shows("abcd xi=0.5", "single")
    part(page, "communities").scroll_into_view_if_needed()
    expect(part(page, "communities").locator("svg")).to_contain_text("single")
    part(page, "flows").scroll_into_view_if_needed()
    expect(part(page, "flows").locator("svg")).to_contain_text("0 found")


def test_an_unknown_address_is_said_to_be_so(visit):
    for place, is_known in (("#9-gone", False), (EASY, True), (f"{EASY}/groups", False)):
        expect(visit(place).locator("#unknown")).to_be_visible(visible=not is_known)


def test_rings_follow_the_axes_and_a_saved_chart_explains_itself(visit, report):
    page = visit(EASY)
    chart, table = (
        part(page, "tradeoff"),
        report.table("scores", "abcd xi=0.1").pivot(index="method", columns="score", values="mean"),
    )
    rivals = report.table("answer", "abcd xi=0.1").query("~verdict.str.match('same|does not fit')")
    chart.scroll_into_view_if_needed()
    for x, y, gains in (("phi_size_f1", "ib_g", -table.abs()), ("ami", "ari", table)):
        choose(chart, x=x, y=y)
        points = gains.loc[rivals["method"], [x, y]].round(5)
        front = [
            name
            for name, own in points.iterrows()
            if not ((points >= own).all(axis=1) & (points > own).any(axis=1)).any()
        ]
        expect(chart).to_have_attribute("aria-busy", "false")
        ringed = chart.locator(".rings_marks > *").evaluate_all("marks => marks.map(mark => mark.__data__.datum.label)")
        assert sorted(ringed) == sorted(front)
    choose(chart, y="n_communities")
    expect(chart.locator(".rings_marks > *")).to_have_count(0)
    chart.locator("svg text", has_text="single").hover()
    expect(page.locator("#vg-tooltip-element")).to_contain_text("single†")
    with page.expect_download() as download:
        chart.get_by_text("Save SVG").click()
    saved = download.value.path().read_text()
    assert all(text in saved for text in ("abcd xi=0.1: ", "AMI (higher is better)", "Rings mark", "†"))


def test_trends_tell_lines_apart_mark_unfit_methods_and_say_which_way_is_better(visit):
    chart = part(visit("#/trends"), "trend")
    expect(chart.locator(".mark-line path")).to_have_count(5)
    assert len({line.get_attribute("stroke") for line in chart.locator(".mark-line path").all()}) == 5
    assert chart.locator("svg text").all_text_contents().count("†") >= 2
    choose(chart, score="group_unfairness")
    expect(chart.locator(".empty")).to_be_visible()
    choose(chart, parameter="method resolution")
    expect(chart.locator("svg")).to_contain_text("unfairness (lower is better)")
    expect(chart.locator(".empty")).to_be_hidden()


@pytest.mark.parametrize("width", [390, 1280])
def test_every_chart_is_drawn_with_labels_that_can_be_read(visit, width):
    page = visit(HARD)
    page.set_viewport_size({"width": width, "height": 800})
    page.evaluate("document.querySelectorAll('details').forEach(section => section.open = true)")
    figures = page.locator("figure:visible").all()
    assert len(figures) == 8
    for figure in figures:
        figure.scroll_into_view_if_needed()
        expect(figure).to_have_attribute("aria-busy", "false")
        expect(figure.locator(".empty")).to_be_hidden()
        size = "parseFloat(text.getAttribute('font-size')) * text.ownerSVGElement.getScreenCTM().a"
        assert min(figure.locator("svg text").evaluate_all(f"texts => texts.map(text => {size})")) >= 8.99
    assert page.evaluate("document.documentElement.scrollWidth") == width


def wait_for_charts(page):
    for figure in page.locator("figure:visible").all():
        expect(figure).to_have_attribute("aria-busy", "false")


def assert_is_at_the_top(page, section):
    """The section must start just under the kind's name, unless the page ends before it can."""
    wait_for_charts(page)
    is_there = """name => {
        const top = document.querySelector(`article:not([hidden]) [data-section=${name}]`).getBoundingClientRect().top;
        const isAtEnd = scrollY + innerHeight >= document.documentElement.scrollHeight - 1;
        return top >= 0 && top < (isAtEnd ? innerHeight - 100 : 60);
    }"""
    page.wait_for_function(is_there, arg=section, timeout=5000)


@pytest.mark.parametrize("width", [390, 1280])
def test_a_link_and_a_reload_land_on_their_section_under_the_name_of_the_graph(visit, width):
    visit("#/none").set_viewport_size({"width": width, "height": 700})
    page = visit(f"{HARD}/scores?whom=open")
    for _ in range(2):
        assert_is_at_the_top(page, "scores")
        expect(page.locator("article h2:visible")).to_be_in_viewport()
        assert page.title().startswith("abcd xi=0.5")
        page.reload()


def test_a_link_holds_the_present_settings_before_it_is_clicked(visit):
    page = visit(HARD)
    link = page.locator("[data-section=whom]:visible a.link")
    link.click()
    choose(part(page, "tradeoff"), x="ari")
    assert "tradeoff.x=ari" in link.get_attribute("href")
    choose(part(page, "tradeoff"), x="nmi")
    assert "tradeoff.x=nmi" in page.locator("nav a").first.get_attribute("href")


def test_on_a_phone_a_table_shows_its_key_columns_whole_and_offers_the_rest(visit):
    page = visit(f"{EASY}/answer")
    page.set_viewport_size({"width": 390, "height": 800})
    for name in ("overall", "answer"):
        table = part(page, name)
        button = table.locator(".more.columns")
        expect(button).to_contain_text("more column")
        expect(table.get_by_role("button", name="RMS IB")).to_be_visible()
        expect(table.locator(".recommended")).to_be_visible()
        for _ in range(2):
            is_cut = "cell.getBoundingClientRect().right > 390 || cell.scrollWidth > cell.clientWidth"
            assert not table.locator("td:visible").evaluate_all(f"cells => cells.some(cell => {is_cut})")
            button.click()
    part(page, "answer").locator(".more.columns").click()
    assert part(page, "answer").locator("td[data-heading=IB_G]:visible").count() == 5


def test_the_price_chart_leaves_out_baselines_and_survives_a_score_that_its_path_lacks(visit, tmp_path):
    balanced = {"group_imbalance": 0.1, "group_balance": 0.5, "group_proportional_balance": 0.8}
    methods = {f"fair-leiden alpha={alpha}": GOOD | balanced for alpha in (1, 0.5)}
    methods |= {"single": {**GOOD, **balanced, "ami": 0.0}, "covers": {**GOOD, **balanced, "onmi": 0.5}}
    page = visit("#1-g/price", gpufair.write_report(write_store(tmp_path, rows_of(methods))))
    chart = part(page, "price").first
    expect(chart.locator("svg")).to_contain_text("covers")
    expect(chart.locator("svg")).not_to_contain_text("single")
    choose(chart, y="onmi")
    expect(chart.locator("svg")).to_contain_text("ONMI")
    assert page.evaluate("document.documentElement.scrollHeight") < 5000


def test_no_two_trend_lines_share_a_colour(visit, tmp_path):
    rows = []
    for xi in (0.1, 0.2):
        own = rows_of({f"method{number}": GOOD for number in range(14)}, graph=str(xi), n_graphs=1)
        rows += [row | {"graph": "abcd", "graph_parameters": json.dumps({"xi": xi})} for row in own]
    lines = part(visit("#/trends", gpufair.write_report(write_store(tmp_path, rows))), "trend").locator(
        ".mark-line path"
    )
    expect(lines).to_have_count(14)
    assert len({line.get_attribute("stroke") for line in lines.all()}) == 14
