"""Public files, as their publishers wrote them."""

import csv
import json
import re
import shlex
from operator import itemgetter

import pandas as pd
import pytest
from typer.testing import CliRunner

from formats.kit import advice_in
from gpufair import InputError, evaluate, load
from gpufair.cli.app import app


def test_every_published_count(test_data):
    real = test_data / "real"
    rows = list(csv.DictReader((real / "counts.csv").read_text().splitlines()))
    assert rows
    for row in rows:
        path, truth, column = row.pop("graph"), row.pop("truth"), row.pop("truth_column")
        data = load(real / path, truth=real / truth if truth else None, truth_column=column or None)
        found = {name: getattr(data if name == "n_true_communities" else data.graph, name) for name in row}
        assert found == {name: int(count) if count else None for name, count in row.items()}, path


def resave_plainly(text):
    return text.encode()


def resave_in_german_excel(text):
    rows = [line.split(",") for line in text.splitlines()]
    width = max(map(len, rows))
    return "".join(";".join(row + [""] * (width - len(row))) + "\r\n" for row in rows).encode("cp1252")


def resave_as_unicode_text(text):
    return text.replace(",", "\t").encode("utf-16")


def resave_with_title_and_quotes(text):
    rows = [line if line.startswith("#") else '"' + line.replace(",", '", "') + '"' for line in text.splitlines()]
    return "\n".join(["Exported table", "", *rows, ""]).encode("utf-8-sig")


@pytest.mark.parametrize("network", ["football", "polbooks"])
@pytest.mark.parametrize(
    "resave", [resave_plainly, resave_in_german_excel, resave_as_unicode_text, resave_with_title_and_quotes]
)
def test_the_study_s_own_files_give_its_scores(test_data, save, network, resave):
    edges, nodes = (
        save(resave((test_data / f"published/{network}_{part}.csv").read_text())) for part in ("edges", "nodes")
    )
    expected = pd.read_csv(test_data / "published/expected.csv").query("network == @network").set_index("method")
    expected = expected.drop(columns="network")
    summary = evaluate(edges, nodes, nodes, truth_column="ground_truth").summary.set_index("name")
    assert len(summary) == 24
    assert summary.loc[expected.index, expected.columns].to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-9)


def test_infomap_s_partition_of_email(test_data):
    folder = test_data / "real/email_eu_core"
    truth, predicted = folder / "email-Eu-core-department-labels.txt", test_data / "real/infomap_clu/email-Eu-core.clu"
    summary = evaluate(folder / "email-Eu-core.txt", truth, predicted).summary
    assert summary[["name", "n_communities", "n_unassigned"]].to_numpy().tolist() == [["email-Eu-core", 50, 0]]


def test_a_table_with_several_labels_for_a_node_names_the_option(test_data):
    folder = test_data / "real" / "lfr_overlap"
    with pytest.raises(InputError, match=r"node \d+ .*--overlapping"):
        load(folder / "network_overlapping.dat", truth=folder / "community_overlapping.dat")


def test_gephi_s_label_is_not_the_truth(test_data):
    folder = test_data / "real/gephi_polbooks"
    data = load(folder / "political-books-edges.csv", truth=folder / "political-books-nodes.csv")
    assert data.community_ids.tolist() == ["conservative", "liberal", "neutral"]
    assert "'political_ideology' as the truth" in data.notes[1]
    assert data.graph.attributes["Label"][1] == "Bush vs. the Beltway"


@pytest.mark.parametrize(
    ("graph", "options", "modularity"),
    [
        ("primary_school/edges.csv", {"weights": "duration"}, 0.6193184915),
        ("primary_school/sp_data_school_day_1_g.gexf", {"weights": "duration"}, 0.6193184915),
        ("primary_school/edges.csv", {}, 0.2930472756),
        ("highschool_diaries/edges.csv", {"directed": True}, 0.7348199762),
        ("highschool_diaries/edges.csv", {}, 0.7347460166),
    ],
)
def test_the_classes_of_schools(test_data, graph, options, modularity):
    path = test_data / "real" / graph
    data = load(path, truth=path.with_name("nodes.csv"), truth_column="class", **options)
    assert evaluate(data, None, data.truth).summary["modularity"][0] == pytest.approx(modularity, abs=1e-9)


def test_pairs_of_weight_zero_are_no_edges(test_data):
    graph = load(test_data / "real/highschool_facebook/Facebook-known-pairs_data_2013.csv").graph
    assert (graph.n_edges, graph.n_zero_weights, graph.weights) == (1437, 4515 - 1437, None)


def test_every_small_case_gives_its_counts_or_an_allowed_refusal(test_data):
    rows = list(csv.DictReader((test_data / "cases/cases.csv").read_text().splitlines()))
    counted = [(row, re.search(r"(\d) nodes.*?(\d) (weighted )?edge", row["right_result"])) for row in rows]
    assert sum(bool(counts) for _, counts in counted) >= 17
    for row, counts in filter(itemgetter(1), counted):
        try:
            graph = load(test_data / "cases" / row["folder"] / row["command"].split()[2]).graph
        except InputError as error:
            cause = re.search("DOT|LGL|--columns|transpose|size line", row["right_result"])
            assert cause and cause[0] in str(error), error
        else:
            assert (graph.n_nodes, graph.n_edges) == (int(counts[1]), int(counts[2])), row


# For each command of each case: the counts of nodes, edges and true communities and any scores, or words of a refusal.
MISREAD = {
    "advice-cytoscape-edge-table": ["no two columns hold the ends"] * 2,
    "advice-isolated-node-header": ["isolated nodes.*--truth-format indexed reads 7 nodes", (6, 7, 2)],
    "advice-mcl-native": ["MCL's matrix format"] * 3,
    "advice-nodexl-two-headers": [(6, 7, None)] * 3,
    "advice-sif-lone-node": [(7, 7, None), (7, 7, None), "7 nodes and 7 edges as SIF"],
    "bipartite-matrix": ["--format bipartite reads 8 nodes and 8 edges", (8, 8, None), (8, 8, None)],
    "cover-labels-in-one-cell": [(6, 7, 2, {"onmi": 1, "omega": 1})],
    "cover-numbered-lines": [(6, 7, 2, {"onmi": 1, "omega": 1})],
    "cover-two-label-columns": [(6, 7, 2, {"onmi": 1, "omega": 1})],
    "cover-zero-one-matrix": [(6, 7, 3, {"onmi": 1, "omega": 1})] * 2,
    "graphml-int-and-float": [(3, 2, None)],
    "i-j-time-small": ["weights or times.*--weights none reads 6 nodes and 7 edges"] * 2,
    "infomap-optional-weights": [(6, 7, None)],
    "json-key-nodes": [(6, 7, 2, {"nmi": 1}), (6, 7, None)],
    "json-old-networkx-positions": [(4, 3, None)],
    "mat-npz-cover": [(6, 7, 2)] * 4,
    "matrix-na-diagonal": [(6, 7, None)] * 3,
    "na-among-text-labels": [(6, 7, 2, {"nmi": 1})],
    "npz-edges-array": [(6, 7, 2)],
    "pajek-extra-sections": [(3, 2, None)] * 2,
    "pandas-default-header": ["--header reads 6 nodes and 7 edges"] * 2,
    "string-cluster-table": ["--truth-column 'cluster number' reads 6 nodes and 2", (6, 7, 2)],
    "time-i-j-small": ["--columns 2,3 reads 6 nodes and 10 edges"],
    "tuple-ids": [(4, 3, None)],
    "weights-all-one-repeated": [(6, 7, None, {"modularity": 0.221893})] * 2,
}


@pytest.mark.parametrize("case", MISREAD)
def test_each_file_that_was_misread_is_read_rightly_or_gets_advice_that_works(test_data, monkeypatch, case):
    commands = pd.read_csv(test_data / "misread/cases.csv", index_col="folder")["commands"]
    assert list(commands.index) == list(MISREAD)
    monkeypatch.chdir(test_data / "misread" / case)

    def run(command):
        arguments = [*shlex.split(command)[1:], "--json"]
        return json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)

    for command, expected in zip(commands[case].split("; "), MISREAD[case], strict=True):
        if isinstance(expected, str):
            with pytest.raises(InputError, match=expected) as refusal:
                run(command)
            for advice, outcome in advice_in(refusal).items() if case != "advice-sif-lone-node" else ():
                assert outcome.startswith(f"{run(f'{command} {advice}')['graph']['n_nodes']} nodes")
            continue
        found = run(command)
        assert tuple(found["graph"][name] for name in ("n_nodes", "n_edges", "n_true_communities")) == expected[:3]
        for scores in expected[3:]:
            assert [{name: row[name] for name in scores} for row in found["partitions"]] == [
                pytest.approx(scores, abs=1e-6)
            ]
