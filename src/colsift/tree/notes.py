"""The notes that depend on which level of the tree a clustering is."""

from collections.abc import Iterator, Sequence

from colsift.clustering.records import Cluster

#: The openings of the fit's notes that are true only of the fitted clusters.
ONE_CLUSTER_NOTE = "All rows form one cluster."
CONFOUNDING_NOTE = "These clusters each lie in one batch, and can't be told from it:"
REFERENCE_NOTE = "Compared with the reference, the clusters are"


def describe_separation(clusters: Sequence[Cluster], has_structure: bool) -> Iterator[str]:
    filled = {label: cluster for label, cluster in enumerate(clusters) if cluster.size}
    overlapping = [str(label) for label, cluster in filled.items() if not cluster.is_apart]
    if len(filled) == 1:
        return
    if not has_structure:
        yield (
            "No gap separates these groups: they are slices of one population, and other cuts "
            "would serve as well."
        )
    elif overlapping:
        subject = f"cluster{'s' * (len(overlapping) > 1)} {', '.join(overlapping)}"
        if len(overlapping) == len(filled):
            subject = "any cluster"
        yield (
            f"No clear gap separates {subject} from the nearest one. Such neighbours overlap, and "
            "may be slices of one population."
        )


def drop_level_notes(
    notes: Sequence[str], clusters: Sequence[Cluster], has_structure: bool
) -> Iterator[str]:
    """Yield the notes that stay true when ``clusters`` are replaced by others."""
    separation_notes = describe_separation(clusters, has_structure)
    openings = (ONE_CLUSTER_NOTE, CONFOUNDING_NOTE, REFERENCE_NOTE, *separation_notes)
    return (note for note in notes if not note.startswith(openings))
