"""Write a small matrix in the formats of Cell Ranger, with a row for each feature."""

import gzip
import io

import h5py
import numpy as np
import scipy.io
from scipy import sparse

#: Cells × features.
COUNTS = np.array([[1, 0, 90, 2], [0, 3, 80, 0], [4, 5, 70, 0], [0, 0, 60, 7], [2, 1, 50, 1]])
NAMES = ["CD4", "MT-1", "CD3_ab", "CD4"]
TYPES = ["Gene Expression", "Gene Expression", "Antibody Capture", "Gene Expression"]
IDS = [f"ENSG{index}" for index in range(4)]
BARCODES = [f"AAC{letter}-1" for letter in "ACGTN"]


def write_directory(directory, prefix="", legacy=False):
    scipy.io.mmwrite(matrix := io.BytesIO(), sparse.coo_array(COUNTS.T))
    features = zip(IDS, NAMES, *([] if legacy else [TYPES]), strict=True)
    files = {
        "matrix.mtx": matrix.getvalue(),
        "genes.tsv" if legacy else "features.tsv": "\n".join(map("\t".join, features)).encode(),
        "barcodes.tsv": "\n".join(BARCODES).encode(),
    }
    for name, content in files.items():
        path = directory / f"{prefix}{name}{'' if legacy else '.gz'}"
        path.write_bytes(content if legacy else gzip.compress(content))
    return directory


def write_h5(directory, genomes=()):
    """``genomes`` selects the layout used before Cell Ranger 3, with a group for each."""
    matrix = sparse.csc_array(COUNTS.T.astype(np.int32))
    features = {"id": IDS, "name": NAMES, "feature_type": TYPES, "genome": ["GRCh38"] * 4}
    texts = {f"features/{key}": values for key, values in features.items()}
    if genomes:
        texts = {"genes": IDS, "gene_names": NAMES}
    with h5py.File(path := directory / "filtered_feature_bc_matrix.h5", "w") as file:
        for group in map(file.create_group, genomes or ["matrix"]):
            group.update(
                {key: getattr(matrix, key) for key in ("data", "indices", "indptr", "shape")}
            )
            for key, values in (texts | {"barcodes": BARCODES}).items():
                group[key] = np.array(values, dtype="S")
    return path
