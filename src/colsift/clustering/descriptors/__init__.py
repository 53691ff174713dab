"""Numbers that describe each candidate partition. None of them uses a label."""

from typing import NamedTuple

from colsift.clustering.candidates import Candidate
from colsift.clustering.descriptors.agreement import compute_agreements
from colsift.clustering.descriptors.consensus import describe_consensus, describe_families
from colsift.clustering.descriptors.context import describe_table
from colsift.clustering.descriptors.dips import describe_dips
from colsift.clustering.descriptors.discriminants import describe_discriminants
from colsift.clustering.descriptors.graph import describe_graph
from colsift.clustering.descriptors.likelihood import describe_likelihood
from colsift.clustering.descriptors.partition import Partition
from colsift.clustering.descriptors.sizes import describe_sizes
from colsift.clustering.descriptors.support import describe_support
from colsift.clustering.sample import Sample
from colsift.utils.arrays import Floats
from colsift.utils.threads import map_in_threads

_GROUPS = {
    "likelihood": describe_likelihood,
    "dips": describe_dips,
    "graph": describe_graph,
    "discriminants": describe_discriminants,
    "support": describe_support,
    "sizes": describe_sizes,
}


class Description(NamedTuple):
    #: By ``group: name``, a value for each candidate.
    descriptors: dict[str, Floats]
    #: Properties of the table.
    context: dict[str, float]
    #: The NMI between every two candidates.
    agreements: Floats


def describe_candidates(sample: Sample, candidates: list[Candidate]) -> Description:
    partitions = [Partition(sample, candidate.labels) for candidate in candidates]
    agreements = compute_agreements([candidate.labels for candidate in candidates])
    results = map_in_threads(lambda describe: describe(sample, partitions), list(_GROUPS.values()))
    groups = dict(zip(_GROUPS, results, strict=True))
    groups["consensus"] = describe_consensus(candidates, agreements)
    groups["family"] = describe_families(candidates)
    descriptors = {
        f"{group}: {name}": values
        for group, members in groups.items()
        for name, values in members.items()
    }
    return Description(descriptors, describe_table(sample), agreements)
