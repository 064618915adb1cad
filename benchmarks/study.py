"""The tables of docs/results.md, from the kept scores and the thesis's published ones.

Usage: python -m benchmarks.study THESIS_SCORES.csv
"""

import sys
from pathlib import Path

import pandas as pd

import analysis

KEPT = Path(__file__).parents[1] / "docs" / "results"
METRICS = ["dsc", "mcc"]
PAIR = ["corruption", "ahead", "behind"]


def seed_means(scores: pd.DataFrame, *axes: str) -> pd.DataFrame:
    return scores.groupby([*axes, "seed"], sort=False)[METRICS].mean()


def show_means(scores: pd.DataFrame, rows: str, columns: str) -> None:
    by_seed = seed_means(scores, rows, columns).groupby([rows, columns], sort=False)
    for name, table in {"mean": by_seed.mean(), "s.d. over seeds": by_seed.std()}.items():
        print(f"\n{name}\n{table.unstack(columns, sort=False).round(3).to_string()}")


def show_won_back(scores: pd.DataFrame) -> None:
    means = scores.groupby(["strategy", "corruption"])[METRICS].mean().unstack()
    for metric in METRICS:
        baseline = means[metric].loc["baseline"]
        shares = ((means[metric] - baseline) / (baseline["original"] - baseline)).drop(columns="original")
        print(f"\nshare of the baseline's lost {metric} won back\n{shares.round(2).to_string()}")


def fates(claims: pd.DataFrame, verdicts: pd.DataFrame) -> pd.Series:
    """For each pair that `claims` calls significant, what `verdicts` make of it."""
    flipped = verdicts.rename(columns={"ahead": "behind", "behind": "ahead"})
    names = [
        {"better": "confirmed", "unresolved": "same order"},
        {"better": "reversed", "unresolved": "other order"},
    ]
    both = pd.concat(
        v.assign(fate=v["outcome"].map(n)) for v, n in zip((verdicts, flipped), names, strict=True)
    )
    return claims.query("outcome == 'better'")[PAIR].merge(both, on=PAIR).set_index(PAIR)["fate"]


def show_verdicts(ours: pd.DataFrame, thesis: pd.DataFrame, metric: str) -> None:
    def thesis_test(scores: pd.DataFrame) -> analysis.Ranking:
        return analysis.rank(scores, metric, "bonferroni", ignore_seeds=True)

    rankings = {
        "thesis": thesis_test(thesis),
        "its test": thesis_test(ours),
        "ours": analysis.rank(ours, metric),
    }
    points = pd.DataFrame({name: r.table.groupby("strategy")["points"].sum() for name, r in rankings.items()})
    print(f"\nstatistical score in {metric}\n{points}\n{points.corr('spearman').round(2)}")
    found = fates(rankings["thesis"].pairs, rankings["ours"].pairs)
    counts = found.groupby("corruption").value_counts().unstack(fill_value=0)
    print(f"\nthe thesis's significant pairs\n{counts}")
    print(found[found.isin(["confirmed", "reversed"])].to_string())
    alone = [thesis_test(scores).pairs for _, scores in ours.groupby("seed")]
    repeats = pd.concat(fates(one, other) for one in alone for other in alone if one is not other)
    print(f"\none seed's significant pairs, in another seed\n{repeats.value_counts(normalize=True).round(2)}")


def main(thesis_scores: str) -> None:
    show_means(pd.read_csv(KEPT / "glas-effects-cpu.csv.gz"), "corruption", "network")
    ours = pd.read_csv(KEPT / "glas-cpu.csv.gz")
    thesis = pd.read_csv(thesis_scores).query("dataset == 'glas' and network == 'shortres'")
    show_means(ours, "strategy", "corruption")
    for name, scores in {"here": ours, "the thesis": thesis}.items():
        print(f"\n== {name}")
        show_won_back(scores)
    for metric in METRICS:
        show_verdicts(ours, thesis, metric)


if __name__ == "__main__":
    main(*sys.argv[1:])
