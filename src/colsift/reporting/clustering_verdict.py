"""The verdict on a clustering: whether its clusters are separated and stable."""

from colsift.reporting.clustering_text import format_clustering_title
from colsift.reporting.columns import CANDIDATE_REASONS
from colsift.reporting.descriptions import get_cluster_noun
from colsift.reporting.verdict import Verdict
from colsift.results.clustering import Clustering
from colsift.results.levels import count_filled_clusters
from colsift.results.selection import Selection

#: A cluster is unstable if its mean Jaccard index with its best resampled match is below this.
MIN_STABILITY = 0.6
#: Warn if a smaller fraction of the clusters is separated. One unclear border affects two clusters.
_MIN_SEPARATED_FRACTION = 1 / 3
_NO_SPLIT = "No split of the rows stands out from chance, so they are left as one group."


def build_clustering_verdict(clustering: Clustering) -> Verdict:
    clusters, count = clustering.clusters, count_filled_clusters(clustering)
    title = format_clustering_title(clustering)
    if count == 1:
        if clustering.parameters["n_clusters"] == 1:
            return Verdict(title, ["You asked for one."], warns=False)
        return Verdict("No clusters found", [_NO_SPLIT], warns=True)
    separated_count = sum(cluster.is_apart for cluster in clusters)
    sentences = [
        _describe_gaps(separated_count, count)
        if clustering.has_structure
        else "No gap separates the rows. The slices can serve as segments, but so could others."
    ]
    stabilities = [cluster.stability for cluster in clusters if cluster.stability is not None]
    if unstable_count := sum(stability < MIN_STABILITY for stability in stabilities):
        sentences.append(
            f"On resampled rows, {unstable_count:,} of the {count:,} "
            f"{get_cluster_noun(clustering)}s {'is' if unstable_count == 1 else 'are'} unstable."
        )
    elif stabilities:
        sentences.append(f"On resampled rows, the lowest stability is {min(stabilities):.2f}.")
    sentences += _describe_selection_bias(clustering.selection)
    warns = separated_count / count < _MIN_SEPARATED_FRACTION or unstable_count > 0
    return Verdict(title, sentences, warns)


def _describe_gaps(separated_count: int, cluster_count: int) -> str:
    if separated_count == cluster_count:
        return "A clear gap separates each from its nearest neighbour."
    caveat = "and its nearest neighbour may be slices of one population."
    if not separated_count:
        return f"No clear gap surrounds any one of them: each {caveat}"
    subject = "The other" if cluster_count - separated_count == 1 else "Each of the others"
    return f"A clear gap surrounds {separated_count:,} of them. {subject} {caveat}"


def _describe_selection_bias(selection: Selection) -> list[str]:
    """Return a caveat if the columns were chosen from more candidates than there are rows."""
    candidate_count = sum(column.reason in CANDIDATE_REASONS for column in selection.columns)
    if candidate_count <= max(selection.n_rows, len(selection.indices)):
        return []
    return [
        f"Read this with caution: the columns were chosen from {candidate_count:,} on only "
        f"{selection.n_rows:,} rows, so the groups may look clearer here than on new rows."
    ]
