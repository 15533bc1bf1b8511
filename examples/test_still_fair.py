"""A pytest check that a method has not become less fair than its last release. Run it with `pytest`."""

import gpufair

DATA = gpufair.generate("abcd", n=2000, xi=0.4, min_community=50, max_community=300)


def released(graph, *, seed):
    return gpufair.detect(graph, "louvain", seeds=[seed])[0]


def candidate(graph, *, seed):
    return gpufair.detect(graph, "leiden", seeds=[seed])[0]


def verdict(old, new):
    before = gpufair.compare(DATA, {"mine": old}, seeds=20)
    after = gpufair.compare(DATA, {"mine": new}, seeds=20)
    return gpufair.diff(before, after, tolerance=0.01)["verdict"].item()


def test_the_candidate_is_no_less_fair():
    assert verdict(released, candidate) in ("same", "no worse", "better")


def test_the_check_catches_a_step_back():
    assert verdict(candidate, released) == "worse"
