"""`diff`, the gate that says whether a method has become worse."""

import json

import numpy as np
import pytest

import gpufair
from analysis.made_up import GOOD, WORSE, rows_of, without_result


def verdicts(before, after, **options):
    return gpufair.diff(before, after, **options).set_index("method")["verdict"].to_dict()


def test_a_method_is_worse_only_beyond_both_chance_and_the_tolerance(store_of):
    before = store_of(rows_of(dict.fromkeys(["still", "broken", "slipped", "mended", "noisy", "gone"], GOOD)))
    changes = {"broken": 0.2, "slipped": 0.115, "mended": 0.05, "new": 0.11}
    after = store_of(
        rows_of({"still": GOOD})
        + rows_of({name: GOOD | {"ib_rms": value} for name, value in changes.items()}, random_seed=1)
        + rows_of({"noisy": GOOD | {"ib_rms": 0.13}}, noise=0.1, n_graphs=2, random_seed=2)
    )
    assert verdicts(before, after) == {
        "still": "same",
        "broken": "worse",
        "slipped": "no worse",
        "mended": "better",
        "noisy": "too few runs to tell",
        "new": "added",
        "gone": "removed",
    }
    assert verdicts(before, after, tolerance=0.002)["slipped"] == "worse"
    assert verdicts(before, after, score="ami")["broken"] == "no worse"


def test_a_collapse_that_lowers_ib_is_still_worse(store_of):
    collapsed = WORSE | {"ami": 0.0, "ari": 0.0, "ib_rms": 0.25}
    (row,) = gpufair.diff(store_of(rows_of({"a": WORSE})), store_of(rows_of({"a": collapsed}))).itertuples()
    assert (row.verdict, row.score) == ("worse", "ami")


@pytest.mark.slow
def test_unchanged_methods_raise_a_false_alarm_under_5_percent_of_the_time(store_of):
    methods = dict.fromkeys("abcd", GOOD)
    stores = [store_of(rows_of(methods, n_graphs=2, noise=0.03, random_seed=seed)) for seed in range(200)]
    alarms = ["worse" in verdicts(*stores[at : at + 2], tolerance=0).values() for at in range(0, 200, 2)]
    assert np.mean(alarms) <= 0.05


def test_the_command_is_a_gate(command, store_of):
    rows = rows_of({"a": GOOD, "b": GOOD})
    before = store_of(rows)
    status, output, _ = command("diff", before, before)
    assert (status, output.splitlines()[-1]) == (0, "No method is worse beyond chance and by more than 0.01.")
    broken = store_of(rows_of({"a": GOOD, "b": WORSE}))
    status, output, _ = command("diff", before, broken)
    assert (status, output.splitlines()[-1]) == (1, "Worse, beyond chance and by more than 0.01: b on g.")
    assert command("diff", before, broken, "--tolerance", 0.2)[0] == 0
    status, output, _ = command("diff", before, store_of([without_result(rows[0], "failed"), *rows[1:]]), "--json")
    assert (status, [row["verdict"] for row in json.loads(output)]) == (1, ["failing", "same"])
    status, _, notes = command("diff", before, store_of(rows_of({"a": GOOD}, graph="other")))
    assert (status, "nothing to compare" in notes) == (2, True)


def test_the_folders_of_evaluate_can_be_compared(command, tmp_path):
    for name, labels in {"before": [0, 0, 0, 1, 1, 1], "after": [0, 0, 0, 0, 1, 1]}.items():
        files = {"edges.txt": "0 1\n1 2\n0 2\n2 3\n3 4\n4 5\n3 5\n", "truth.txt": "0\n0\n0\n1\n1\n1\n"}
        for file, text in (files | {"found.txt": "\n".join(map(str, labels))}).items():
            (tmp_path / file).write_text(text)
        inputs = tmp_path / "edges.txt", "--truth", tmp_path / "truth.txt", "--predicted", tmp_path / "found.txt"
        command("evaluate", *inputs, "--out", tmp_path / name, "--no-report")
    (row,) = gpufair.diff(tmp_path / "before", tmp_path / "after").itertuples()
    assert (row.verdict, row.before, row.after) == ("worse", 0, pytest.approx(0.3233103904))
