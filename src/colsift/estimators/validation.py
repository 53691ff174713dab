"""scikit-learn's input validation, extended to mixed-type frames and AnnData."""

from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from colsift.io.containers import is_anndata, open_table


def validate_input(estimator: Any, X: Any, reset: bool) -> Any:
    """Record the column count and names on the estimator if ``reset``, or else check them."""
    if is_anndata(X):
        import pandas as pd

        schema = open_table(X, layer=estimator.layer).schema
        genes = pd.DataFrame(
            np.empty((0, schema.n_columns)), columns=schema.names[: schema.n_columns]
        )
        validate_data(estimator, genes, reset=reset, skip_check_array=True)
        return X
    # Converting a whole frame would fail on text, and turn dates into numbers.
    if is_frame(X):
        # scikit-learn finds no column names in a Dask frame, but does in its empty pandas frame.
        validate_data(estimator, getattr(X, "_meta", X), reset=reset, skip_check_array=True)
        return X
    if np.ma.is_masked(X):  # validate_data would drop the mask
        X = X.astype(np.result_type(X.dtype, np.float32)).filled(np.nan)
    return validate_data(estimator, X, reset=reset, accept_sparse=True, ensure_all_finite=False)


def is_frame(X: Any) -> bool:
    return hasattr(X, "columns") and hasattr(X, "shape")
