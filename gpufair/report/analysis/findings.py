"""What the jobs on one kind of graph show: estimates, the method to recommend, and how the others compare."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd

from gpufair.api.summary import inputs_of, mark, unused_inputs
from gpufair.core import Dataset, Floats, InputError
from gpufair.core.significance import ALPHA
from gpufair.metrics.group import PROPERTIES
from gpufair.report.analysis import comparisons, statistics
from gpufair.report.analysis.details import (
    Details,
    GroupDetails,
    better_for_every_node,
    measure_details,
    measure_groups,
)
from gpufair.report.analysis.sources import Kind
from gpufair.report.analysis.standings import fingerprints, first_alike, reasons_to_bar, rivals_of_first
from gpufair.report.names import known_scores

CHANCE_CORRECTED = ("ami", "ari", "rmi", "omega")
# Ties in the matching move these, so equal partitions can differ in them.
_BY_MATCHING = ("pf1", "nf1")


class Findings:
    """The statistics of one kind of graph. Only jobs that are `ok` enter them; the others are counted."""

    def __init__(self, kind: Kind, quality: str, *, most_points: int) -> None:
        self.kind, self._most_points = kind, most_points
        self.ok = kind.jobs[kind.jobs["status"] == "ok"]
        if has_covers := (self.ok["omega"].notna() & self.ok["ari"].isna()).any():
            # Omega is ARI on partitions, so it ranks them and covers together.
            self.ok = self.ok.assign(omega=self.ok["omega"].fillna(self.ok["ari"]))
        self.n_graphs = kind.jobs["graph_key"].nunique()
        self.unit = "graph" if self.n_graphs > 1 else "seed"
        self.is_paired = self.unit == "graph"
        self.records = known_scores()
        stored = [name for name in self.records if name in self.ok]
        # A gap between groups, or a user's score, that no job has is not undefined: it was never asked for.
        asked = [s for s in stored if self.records[s].family not in ("protected", "yours") or self.ok[s].notna().any()]
        asked = [s for s in asked if self.records[s].needs != "cover" or has_covers]
        self._values = self.ok[asked].astype(float)
        #: The scores that some job defines.
        self.scores = [str(score) for score in self._values if self._values[score].notna().any()]
        self.has_truth = "ib_rms" in self.scores
        # Rows from before a score existed lack it until they are scored again.
        whole = [s for s in self.scores if s != "ami" or (self._values[s].notna() == self._values["ari"].notna()).all()]
        if has_covers:
            whole = [s for s in whole if self._values[s].notna().all()]
        self.quality = next((score for score in (quality, "omega", "ari", "modularity") if score in whole), quality)
        self._agreement = next((s for s in (quality, *CHANCE_CORRECTED) if s in CHANCE_CORRECTED and s in whole), "ari")
        #: 1 if higher values of the quality score are better, and −1 if lower ones are.
        self.sign = -1 if self.records[self.quality].better == "lower" else 1
        unit = self.ok["graph_key" if self.unit == "graph" else "seed"]
        means = pd.DataFrame(self._values.groupby([unit, self.ok["method"]]).mean().unstack())
        self._units = means.reindex(
            columns=pd.MultiIndex.from_product([asked, kind.methods.index], names=["score", "method"])
        )
        self._versus: dict[str, pd.DataFrame] = {}

    def defined(self, scores: Iterable[str]) -> list[str]:
        return [score for score in dict.fromkeys(scores) if score in self.scores]

    def of_family(self, *families: str) -> list[str]:
        return [score for score in self.scores if self.records[score].family in families]

    @property
    def qualities(self) -> list[str]:
        """The quality scores, the chosen one first."""
        return list(dict.fromkeys([self.quality, *self.of_family("quality", "yours")]))

    def units(self, score: str) -> pd.DataFrame:
        """Return a score as [unit, method]."""
        return pd.DataFrame(self._units[score])

    def differences(self, score: str, method: str, others: list[str]) -> comparisons.Differences:
        """Compare others with a method: on the graphs that both ran on, or over seeds if there is one graph."""
        is_fixed = self.kind.methods["is_fixed"].reindex(others, fill_value=False).to_numpy(bool)
        units = self.units(score).reindex(columns=others).to_numpy(float)
        return comparisons.differences(units, others.index(method), paired=self.is_paired, is_fixed=is_fixed)

    def versus_first(self, score: str) -> pd.DataFrame:
        """Compare the first method of the standings with each other, less those that repeat one or have no results."""
        if score not in self._versus:
            table = self.distinct
            is_rival = rivals_of_first(table["is_candidate"], table["harm"])
            found = self.differences(score, table.index[0], list(table.index))
            judged = comparisons.against_leader(found, is_rival, paired=self.is_paired)
            self._versus[score] = judged.assign(is_rival=is_rival).set_axis(table.index)[1:]
        return self._versus[score]

    def compare(self, score: str) -> pd.DataFrame:
        """Compare every ordered pair of methods. Pairs with the first method are judged as the page judges them."""
        table, same_as = self.distinct, self.standings["same_as"]
        is_fixed = table["is_fixed"].to_numpy(bool)
        pairs = comparisons.all_pairs(self.units(score)[table.index], paired=self.is_paired, is_fixed=is_fixed)
        behind = self.versus_first(score).drop(columns=["more_units", "is_rival"])
        pairs.update(pd.concat({table.index[0]: behind}).swaplevel())
        pairs.update(pd.concat({table.index[0]: comparisons.mirrored(behind)}))
        ends = pd.MultiIndex.from_product([same_as.index] * 2, names=pairs.index.names).to_frame(index=False)
        ends = ends[ends["method"] != ends["other"]].reset_index(drop=True)
        firsts = ends.replace(same_as[same_as != ""].to_dict())
        rows = pairs.reindex(pd.MultiIndex.from_frame(firsts)).reset_index(drop=True)
        rows.loc[firsts["method"] == firsts["other"], ["difference", "verdict"]] = 0.0, comparisons.SAME
        return ends.join(rows.fillna({"verdict": comparisons.UNTESTED}))

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """A row per score and method: the mean, its interval, what it rests on, and the parts of its variance."""
        methods, scores, units = self.kind.methods, self._values.columns, self._units

        def by_row(table: pd.DataFrame) -> Floats:
            """Flatten a [method, score] table."""
            return np.asarray(table.reindex(index=methods.index, columns=scores).to_numpy(float).T.ravel(), float)

        parts = statistics.variance_components(self._values, self.ok["method"], self.ok["graph_key"])
        by_graph, by_seed = (by_row(pd.DataFrame(parts[name])) for name in ("graph", "seed"))
        mean, *ends = statistics.interval(units.to_numpy(float))
        least, most = np.repeat([self.records[score].range for score in scores], len(methods), axis=0).T
        low, high = np.clip(ends, np.minimum(least, mean), np.maximum(most, mean))
        is_fixed = np.tile(methods["is_fixed"], len(scores)) & np.isnan(by_seed) & ~np.isnan(mean)
        columns = {
            "mean": mean,
            "low": low,
            "high": high,
            "unit": self.unit,
            "n_units": units.count(),
            "n_undefined": np.nan_to_num(by_row(self._values.isna().groupby(self.ok["method"]).sum())).astype(int),
            "graph_variance": np.where(is_fixed, units.var(), by_graph),
            "seed_variance": np.where(is_fixed, 0.0, by_seed),
        }
        return pd.DataFrame(columns, units.columns)

    @cached_property
    def first_graph(self) -> Dataset | None:
        """The first graph with a result, if it can be read."""
        with suppress(InputError):
            return self.kind.read_graph(self.ok) if len(self.ok) else None
        return None

    @cached_property
    def standings(self) -> pd.DataFrame:
        """A row per method, the best first: each score with its `_low` and `_high`, and what to beware of.

        `barred` says why a method is never recommended, `same_as` names an earlier one with the same results, and
        `unused` what it did not see of the graph. The others are ranked by `harm`, their RMS IB over all the graphs.
        """
        table = self._described()
        outdone: dict[str, str] = {}
        while True:
            table["barred"] = reasons_to_bar(table, self._agreement, outdone)
            table["is_candidate"] = (table["barred"] == "") & table["harm"].notna()
            order = {
                "is_candidate": False,
                "harm": True,
                self.quality: self.sign < 0,
                "given_true_k": True,
                "saw_groups": True,
                "listed": True,
            }
            keys = table[list(order)].round(9).sort_values(list(order), ascending=list(order.values()))
            table = table.loc[keys.index]
            if (better := self._better_than_first(table)) is None:
                break
            outdone[table.index[0]] = better
        table["outdone_by"] = [outdone.get(method, "") for method in table.index]
        table["same_as"] = first_alike(table["fingerprint"]).where(table["n_ok"] > 0, "")
        rivals = table[table["is_candidate"] & (table["same_as"] == "") & table[self.quality].notna()]
        gains = rivals[[self.quality, "harm"]].to_numpy(float) * [self.sign, -1]
        table["on_front"] = table.index.isin(rivals.index[statistics.pareto_front(gains)])
        marks = map(mark, table["given_true_k"], table["unused"], table["barred"], table["saw_groups"])
        return table.assign(label=table.index + list(marks), rank=np.arange(len(table)))

    @cached_property
    def distinct(self) -> pd.DataFrame:
        """The standings of the methods that have results of their own."""
        return self.standings[(self.standings["same_as"] == "") & (self.standings["n_ok"] > 0)]

    @property
    def methods_with_results(self) -> list[str]:
        return list(self.standings.index[self.standings["n_ok"] > 0])

    @property
    def leader(self) -> str | None:
        """The method to recommend, if any fits."""
        return str(self.standings.index[0]) if self.standings["is_candidate"].iloc[0] else None

    def _described(self) -> pd.DataFrame:
        methods, jobs, ok = self.kind.methods, self.kind.jobs, self.ok
        wide = {end: self.estimates[end].unstack(level=0) for end in ("mean", "low", "high")}
        table = methods.join([wide["mean"], wide["low"].add_suffix("_low"), wide["high"].add_suffix("_high")])
        n_ok = ok["method"].value_counts().reindex(methods.index, fill_value=0)
        n_jobs = jobs["method"].value_counts().reindex(methods.index, fill_value=0) + methods["n_not_run"]
        n_graphs = ok.groupby("method")["graph_key"].nunique().reindex(methods.index, fill_value=0)
        steady = [s for s in self.scores if self.records[s].family != "group" and s not in _BY_MATCHING]
        harm = self.units("ib_rms").to_numpy(float)
        return table.assign(
            listed=np.arange(len(table)),
            saw_groups=methods["uses_groups"] & bool(self.of_family("protected")),
            n_ok=n_ok,
            n_jobs=n_jobs,
            is_incomplete=(n_ok < n_jobs) | (n_graphs < self.n_graphs),
            harm=statistics.adjusted_means(harm) if self.is_paired else table["ib_rms"],
            fingerprint=fingerprints(ok, steady).reindex(methods.index, fill_value=0) if steady else 0,
            unused=unused_inputs(ok, inputs_of(self.first_graph)).reindex(methods.index, fill_value=""),
        )

    def _better_than_first(self, table: pd.DataFrame) -> str | None:
        """Return a barred method under which every node fares better than under the first, as far as labels show."""
        first = table.iloc[0]
        suspects = table.index[(table["harm"] < first["harm"]) & (table["ib_mean"] < first["ib_mean"])]
        if first["is_candidate"] and len(suspects):
            with suppress(InputError):
                return better_for_every_node(self.kind, self.ok, table.index[0], list(suspects))
        return None

    @cached_property
    def leans(self) -> pd.DataFrame:
        """A row per property and method: Φ of F1, its interval over communities, and whether it `is_clear`.

        Each graph brings communities of its own, so with several the interval is over graphs.
        """
        tables = {}
        for name in PROPERTIES:
            units = self.units(f"phi_{name}_f1")
            phi, low, high = statistics.interval(units.to_numpy(float))
            wide = statistics.interval(units.to_numpy(float), ALPHA / len(PROPERTIES))[1:]
            if not self.is_paired:
                margins = pd.DataFrame(np.nan, units.columns, ["margin", "wide_margin"])
                if isinstance(self.details, Details):
                    margins.update(self.details.linearity.query("property == @name").set_index("method"))
                low, high = statistics.phi_interval(phi, margins["margin"].to_numpy())
                wide = statistics.phi_interval(phi, margins["wide_margin"].to_numpy())
            columns = {"phi": phi, "low": low.clip(-1), "high": high.clip(max=1), "is_clear": wide[0] * wide[1] > 0}
            tables[name] = pd.DataFrame(columns, units.columns)
        return pd.concat(tables, names=["property"])

    @cached_property
    def details(self) -> Details | str | None:
        """What a sample of the partitions shows, or why they cannot be read. None if there is no truth."""
        if not self.has_truth:
            return None
        try:
            return measure_details(self.kind, self.ok, self._most_points)
        except InputError as error:
            return str(error)

    @cached_property
    def groups(self) -> GroupDetails | str | None:
        """What that sample shows of protected groups, or why it cannot be read. None if there are none."""
        has_groups = self.first_graph is not None and self.first_graph.graph.groups is not None
        if not (has_groups or self.of_family("protected")):
            return None
        try:
            return measure_groups(self.kind, self.ok)
        except InputError as error:
            return str(error)

    @cached_property
    def seconds(self) -> "pd.Series[float]":
        """Each timed method's median time to detect."""
        return self.ok[self.ok["detect_seconds"] > 0].groupby("method")["detect_seconds"].median()

    def labelled(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Add to rows with a `method` what charts need in order to name, colour and order it."""
        return rows.join(self.standings[["label", "family", "rank"]], on="method")
