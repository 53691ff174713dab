"""Describe a selection's label scores and evidence in sentences."""

from typing import Any

from colsift.metrics.claims import RECOVERY_MARGINS, build_claims
from colsift.results.selection import Selection


def describe_measurements(selection: Selection) -> list[str]:
    sentences, evidence = [], selection.evidence or {}
    if scores := selection.label_scores:
        kept, baseline = scores["kept"], scores["all_columns"]
        sentences.append(
            f"Agreement of k-means with the label: NMI {kept['nmi']:.2f} and purity "
            f"{kept['purity']:.2f} on the kept columns; {baseline['nmi']:.2f} and "
            f"{baseline['purity']:.2f} on all columns."
        )
    if "random_nmi" in evidence:
        sentences.append(f"Random subsets of the same size reach NMI {evidence['random_nmi']:.2f}.")
    if evidence:
        sentences.append(_describe_recovery(selection, evidence))
    if not scores and build_claims(selection).beside_all:
        sentences.append(
            f"Only a lead of over {RECOVERY_MARGINS.better:.2f}, or a loss of over "
            f"{RECOVERY_MARGINS.worse:.2f}, tells which is better."
        )
    return sentences


def _describe_recovery(selection: Selection, evidence: dict[str, Any]) -> str:
    # Without clusters, the score measures only how well arbitrary partitions are reproduced.
    signal = evidence.get("signal", "none" if selection.has_structure is False else "clusters")
    groups = {"none": "arbitrary groups of the rows", "cloud": "cuts through the cloud of rows"}
    subject = "The kept columns"
    if "scored_rows" not in evidence:  # older files hold scores on held-out rows
        subject = f"On {evidence['held_out_rows']:,} held-out rows, the chosen columns"
    target = groups.get(signal, "the table's clusters")
    return (
        f"{subject} reproduce {target} with a score of {evidence['kept']:.2f}; all columns score "
        f"{evidence['all_columns']:.2f}, and random subsets of the same size "
        f"{evidence['random']:.2f} ± {evidence['random_spread']:.2f}."
    )
