"""Build the `Dataset` of a scanned table: group dummies, shuffle and deduplicate the rows."""

from typing import TYPE_CHECKING, Any

import numpy as np

from colsift.io.matrices import MatrixTable
from colsift.preprocessing.batch_alignment import align_batches
from colsift.preprocessing.categories import CodedCategory
from colsift.preprocessing.count_dataset import normalise_counts
from colsift.preprocessing.dataset import Dataset
from colsift.preprocessing.dummies import decode_dummies, find_dummy_groups
from colsift.preprocessing.encoding import Category
from colsift.preprocessing.scales import subset_entries
from colsift.preprocessing.weights import draw_rows, get_sampled_weights
from colsift.summaries.candidates import Candidates
from colsift.summaries.duplicates import drop_duplicate_rows
from colsift.summaries.moments import Moments, centre
from colsift.summaries.profile import Profile
from colsift.summaries.row_order import shuffle_rows
from colsift.summaries.rows import Rows
from colsift.summaries.sample import MIN_SAMPLE_ROWS
from colsift.summaries.zscores import ZScores
from colsift.utils.arrays import Floats, Ints

if TYPE_CHECKING:
    from colsift.preprocessing.column_types import PreparedTable


def build_dataset(prepared: PreparedTable) -> Dataset:
    schema, candidates = prepared.table.schema, prepared.numeric_candidates
    positions = prepared.candidate_positions
    numbers = (
        candidates.sample_in_order if candidates else ZScores.make_empty(len(prepared.sampled_rows))
    )
    names = [schema.names[position] for position in positions.tolist()]
    dummy_groups = [] if prepared.count_normaliser else find_dummy_groups(numbers, names)
    # Keyed by the positions of each category's columns.
    coded: dict[tuple[int, ...], CodedCategory] = {
        (position,): category for position, category in prepared.categories.items()
    }
    for group in dummy_groups:
        coded[tuple(positions[group].tolist())] = _merge_dummies(numbers, names, group)
    coded = dict(sorted(coded.items()))
    is_plain = ~np.isin(positions, list(prepared.recoded))
    is_plain[np.concatenate([positions[:0], *dummy_groups])] = False
    number_indices = np.flatnonzero(is_plain)
    numbers, positions = numbers.subset_columns(number_indices), positions[is_plain]
    units = candidates.units[number_indices] if candidates else np.ones(0)
    names = [names[index] for index in number_indices.tolist()]
    recodings = {}
    if prepared.recoded:
        recoded = [
            (position, number) for position, group in prepared.recoded.items() for number in group
        ]
        values = np.column_stack(
            [numbers.get_raw_values(), *(number.compute_values() for _, number in recoded)]
        )
        recodings = {
            len(positions) + index: number.recoding for index, (_, number) in enumerate(recoded)
        }
        positions = np.append(positions, [position for position, _ in recoded])
        names += [recoding.name for recoding in recodings.values()]
        order = np.argsort(positions, kind="stable")
        # Drop what is constant in the sample, such as an option that every row lists.
        order = order[(np.fmax.reduce(values) > np.fmin.reduce(values))[order]]
        units = np.append(units, np.ones(len(recoded)))[order]
        positions, names = positions[order], [names[index] for index in order.tolist()]
        recodings, number_indices = subset_entries(recodings, order), np.arange(len(order))
        candidates = _summarise_sample(values[:, order], names, prepared.seed)
        numbers = candidates.sample_in_order
    column_variables = np.full(len(schema.names), -1)
    distinct_positions, first_numbers = np.unique(positions, return_index=True)
    column_variables[distinct_positions] = first_numbers
    for variable, category_positions in enumerate(coded, len(positions)):
        column_variables[list(category_positions)] = variable
    missing_codes = {
        number: tuple((units[number] * np.array(codes)).tolist())
        for number, codes in subset_entries(prepared.missing_codes, positions).items()
        if number not in recodings
    }

    categories = [category for category, _ in coded.values()]
    codes = np.array([codes for _, codes in coded.values()], np.intp).reshape(-1, numbers.n_rows)
    rows = _order_rows(numbers, categories, codes, prepared.seed)
    batches, weights = prepared.batches, None
    if prepared.weights is not None:
        sampled_weights = get_sampled_weights(prepared.weights, prepared.sampled_rows)
        rows, weights = draw_rows(rows, sampled_weights, numbers, codes)
        categories = list(map(Category.refit_shares, categories, codes[:, rows], strict=True))
    fields: dict[str, Any] = {
        "numbers": numbers.subset_rows(rows),
        "categories": categories,
        "codes": codes[:, rows],
        "names": names + [category.name for category in categories],
        "boolean_names": {schema.names[index] for index in np.flatnonzero(schema.boolean)}
        | {recoding.name for recoding in recodings.values() if recoding.is_flag},
        "column_variables": column_variables,
        "seed": prepared.seed,
        "n_table_rows": prepared.table.n_rows,
        "candidates": candidates,
        "candidate_indices": number_indices,
        "units": units,
        "missing_codes": missing_codes,
        "recodings": recodings,
        "option_variables": {
            int(positions[number]): np.flatnonzero(positions == positions[number])
            for number, recoding in recodings.items()
            if recoding.delimiter
        },
        "batches": batches and batches.subset_rows(rows),
        "weights": weights,
    }
    if prepared.count_normaliser:
        return align_batches(normalise_counts(prepared.count_normaliser, **fields))
    return align_batches(Dataset(**fields))


def _summarise_sample(values: Floats, names: list[str], seed: int) -> Candidates:
    """Wrap sampled rows × numbers, which are not columns of the table, as candidates."""
    rows, columns = map(np.arange, values.shape)
    moments = Moments.from_dense(values, centre(values))
    profile = Profile(Rows(MatrixTable(values), columns), moments, rows, values, None)
    return Candidates(profile, columns, np.finfo(float).eps * moments.magnitude, names, seed)


def _merge_dummies(numbers: ZScores, names: list[str], group: Ints) -> CodedCategory:
    """Turn a group of 0/1 columns into one category, whose levels are the columns' names."""
    # As in a text column, the levels are in an order that the table's column order doesn't affect.
    values = numbers.get_raw_values(group)
    one_counts = (values == 1).sum(axis=0)
    order = sorted(range(len(group)), key=lambda index: (-one_counts[index], names[group[index]]))
    levels = tuple(names[index] for index in group[order].tolist())
    codes = decode_dummies(values[:, order])
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    return CodedCategory(Category(levels, levels, tuple((counts / counts.sum()).tolist())), codes)


def _order_rows(numbers: ZScores, categories: list[Category], codes: Ints, seed: int) -> Ints:
    """Shuffle the rows by their content and the seed, and drop duplicates such as a join makes."""
    rarities = np.zeros(codes.shape)
    for rarity, category, level_codes in zip(rarities, categories, codes, strict=True):
        # The code breaks ties between equally frequent levels.
        rarity[:] = np.append(1 - np.array(category.shares), 0)[level_codes] + 1e-4 * level_codes
    # In a short table every step uses all rows, so the seed must not affect the result.
    rows = shuffle_rows(numbers, seed if numbers.n_rows > MIN_SAMPLE_ROWS else 0, rarities)
    # Duplicates are each other's nearest neighbours, and make chance correlations significant.
    return rows[drop_duplicate_rows(numbers.subset_rows(rows), codes[:, rows])]
