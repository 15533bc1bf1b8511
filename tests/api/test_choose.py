"""`choose` picks by the best evidence that it has, and hands over one partition in the user's terms."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gpufair
from gpufair import Cover, Graph, InputError
from samples import cliques, same_partition
from sweep.kit import command  # noqa: F401

# ruff: noqa: F811

TEAMS = np.arange(240) // 15
FLOORS = TEAMS // 4


@pytest.fixture(scope="module")
def office():
    """Sixteen teams on four floors: both scales are real, and the edges cannot say which one is wanted."""
    chance = np.select([np.equal.outer(TEAMS, TEAMS), np.equal.outer(FLOORS, FLOORS)], [0.9, 0.2], 0.004)
    return Graph.from_edges(np.argwhere(np.triu(np.random.default_rng(0).random(chance.shape) < chance, 1)), 240)


def test_with_nothing_to_go_by_it_says_that_it_guesses_and_shows_both_scales(office):
    choice = gpufair.choose(office)
    assert (choice.basis, same_partition(choice.labels, FLOORS)) == ("guess", True)
    assert "only a guess" in choice.answer()
    assert "gpufair sample" in choice.answer()
    scales = choice.answer().split("counted as equal ones: ")[1].split(". ")[0]
    assert (scales.startswith("4 ("), " 16 (" in scales) == (True, True)


@pytest.mark.parametrize("wanted", [TEAMS, FLOORS], ids=["teams", "floors"])
def test_a_truth_a_sample_or_a_rough_count_each_lead_to_the_wanted_scale(office, wanted):
    table = gpufair.sample(office, 50)
    table["truth"] = wanted[table["id"]]
    choices = {
        "truth": gpufair.choose(office, truth=wanted),
        "sample": gpufair.choose(office, truth=table),
        "count": gpufair.choose(office, n_communities=int(wanted.max() * 1.1) + 1),
    }
    for basis, choice in choices.items():
        assert (choice.basis, same_partition(choice.labels, wanted)) == (basis, True)


def test_labels_outrank_a_count_and_the_answer_says_so(office):
    choice = gpufair.choose(office, n_communities=4, truth=TEAMS)
    assert same_partition(choice.labels, TEAMS)
    assert "The labels decided" in choice.answer()


def test_the_pick_by_a_truth_is_the_report_s(office):
    choice = gpufair.choose(office, methods=["singletons", "significance", "leiden"], truth=TEAMS)
    assert choice.method == choice.report.best() == "significance"


def test_where_no_method_fits_the_partition_comes_with_a_warning(office):
    choice = gpufair.choose(office, methods=["leiden"], truth=np.arange(240) % 7)
    assert choice.report.best() is None
    assert "Do not rely on it" in choice.answer()


def test_a_count_that_no_method_comes_near_is_not_passed_off_as_met(office):
    assert "That is not near" in gpufair.choose(office, 100, ["leiden"]).answer()


def test_the_partition_is_the_most_typical_run_and_wavering_nodes_show():
    def wavering(graph, *, seed):
        labels = np.arange(20) // 10
        labels[0] = 1 if seed == 0 else 0
        return labels

    choice = gpufair.choose(cliques([10, 10]).graph, methods=[wavering], seeds=4)
    assert same_partition(choice.labels, np.arange(20) // 10)
    assert choice.nodes["instability"].idxmax() == 0


def test_labels_and_rows_follow_the_user_s_nodes_and_communities_go_by_size():
    graph = nx.Graph()
    graph.add_nodes_from(["z", "b", "y", "a", "x", "c", "w"])
    graph.add_edges_from([*nx.complete_graph("abc").edges, *nx.complete_graph("wxyz").edges, ("a", "w")])
    choice = gpufair.choose(graph)
    assert choice.nodes["id"].tolist() == list(graph)
    assert choice.nodes["community"].tolist() == choice.labels.tolist() == [0, 1, 0, 1, 0, 1, 0]
    assert gpufair.evaluate(graph, dict(zip(graph, "pqpqpqp", strict=True)), choice.labels).summary["ib_rms"][0] == 0


def test_overlapping_communities_give_a_row_for_each_membership():
    def overlapping(graph, *, seed):
        return [set(range(11)), set(range(10, 20))]

    choice = gpufair.choose(cliques([10, 10]).graph, methods=[overlapping], seeds=2)
    assert isinstance(choice.labels, Cover)
    assert choice.nodes.loc[choice.nodes["id"] == 10, "community"].tolist() == [0, 1]


@pytest.mark.parametrize("count", [0, 2.5, 241, "ten"])
def test_a_count_that_cannot_be_is_refused(office, count):
    with pytest.raises(InputError, match="whole number from 1 to 240"):
        gpufair.choose(office, count)


def test_the_command_writes_the_partition_in_the_file_s_ids(office, command, tmp_path):
    names = np.array([f"{node:03}" for node in range(240)])
    pd.DataFrame(names[office.edges], columns=["source", "target"]).to_csv(tmp_path / "edges.csv", index=False)
    out, report = tmp_path / "found.csv", tmp_path / "report"
    for count, wanted in ((4, FLOORS), (16, TEAMS)):
        arguments = "--communities", count, "--out", out, "--report", report
        status, output, _ = command("choose", tmp_path / "edges.csv", *arguments)
        found = pd.read_csv(out, dtype={"id": str}).set_index("id").loc[names]
        assert (status, f"For about {count} communities, use" in output) == (0, True)
        assert list(found.columns) == ["community", "instability"]
        assert same_partition(found["community"].to_numpy(), wanted)
    assert (report / "report.html").exists()
    assert command("choose", tmp_path / "edges.csv", "--out", tmp_path / "edges.csv")[0] == 2


def test_who_counts_decides_between_a_method_that_serves_most_nodes_and_one_that_keeps_rare_communities():
    sizes = [60, 60, 4, 4, 4, 4]
    data = cliques(sizes)
    truth = np.repeat(np.arange(6), sizes)

    def lumps_the_rare(graph, *, seed):
        return np.minimum(truth, 2)

    def halves_the_common(graph, *, seed):
        return np.where(truth < 2, 10 + 2 * truth + np.arange(len(truth)) % 2, truth)

    field = [lumps_the_rare, halves_the_common]
    picks = {who: gpufair.choose(data, methods=field, rank_by=who).method for who in ("nodes", "communities")}
    assert picks == {"nodes": "lumps_the_rare", "communities": "halves_the_common"}
    with pytest.raises(InputError, match="Ranking by communities needs a truth"):
        gpufair.choose(data.graph, rank_by="communities")
