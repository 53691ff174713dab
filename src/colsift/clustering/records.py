"""What a clustering records about each cluster."""

from typing import NamedTuple


class Cluster(NamedTuple):
    """One cluster. Its index in `Clustering.clusters` is its label."""

    #: Its most distinctive traits, such as "high Income, low Kidhome".
    name: str
    #: Its row count in the whole table.
    size: int
    #: The z-score of the gap between it and the cluster `nearest`; 0 where the density has no dip.
    separation: float
    nearest: int | None
    #: Whether that gap is significant. If not, the two may be slices of one population.
    is_apart: bool
    #: On request: from 0 to 1, how well the cluster is recovered from resampled rows.
    stability: float | None = None
    #: Its fraction of the labelled rows, or of their weight if the rows have weights.
    share: float = 0.0

    @property
    def gap(self) -> str:
        """The `separation` in a word: clear, unclear or none."""
        return "clear" if self.is_apart else "unclear" if self.separation else "none"
