"""The estimator checks of scikit-learn that colsift fails by design."""


def get_expected_failures(estimator):
    reason = (
        "Weights equal repeated rows only up to sampling, since copies would pass for clusters."
    )
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }
