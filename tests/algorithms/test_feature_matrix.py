import numpy as np
import pandas as pd
import pytest

from kernsil.algorithms.inputs import feature_matrix


def test_nullable_columns_are_read_and_their_gaps_are_named():
    table = pd.DataFrame({"a": pd.array([1, 2], "Int64"), "b": pd.array([0.5, None], "Float64")})
    assert feature_matrix(table[:1]).tolist() == [[1, 0.5]]
    with pytest.raises(ValueError, match="NaN at row 1, column 1"):
        feature_matrix(table)


def test_a_mask_is_not_ignored():
    X = np.array([[1.0, -999]])
    assert feature_matrix(np.ma.masked_equal(X, 0)).tolist() == X.tolist()
    with pytest.raises(ValueError, match="masked entries"):
        feature_matrix(np.ma.masked_equal(X, -999))
