"""Which group each feature and term belongs to."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from reportgen.table import Column, Table

MIXED, OTHER, INTERACTIONS = "mixed", "other", "interactions"

Groups = Mapping[str, Sequence[str]]


def group_of(features: Iterable[str], groups: Groups) -> str:
    """The one group that all the features belong to, else `mixed`."""
    homes = {
        next((group for group, members in groups.items() if feature in members), OTHER)
        for feature in features
    }
    return MIXED if len(homes) > 1 else next(iter(homes), OTHER)


def group_named_after(column: str) -> str:
    return f"{column} (column)" if column in (MIXED, OTHER, INTERACTIONS) else column


def groups_from_features(features: Iterable[str]) -> dict[str, tuple[str, ...]]:
    return {group_named_after(feature): (feature,) for feature in features}


def constant_within(column: Column, labels: Column) -> bool:
    """Whether rows with the same label always hold the same value."""
    codes = np.nan_to_num(labels.values, nan=-1).astype(np.intp) + 1
    one_per_label = np.empty(codes.max() + 1)
    one_per_label[codes] = column.values
    return np.array_equal(one_per_label[codes], column.values, equal_nan=True)


def are_nested(first: Column, second: Column) -> bool:
    """Whether each label of one lies within a single label of the other."""
    return constant_within(first, second) or constant_within(second, first)


def groups_from_identities(features: Table, identities: Mapping[str, Column]) -> dict[str, tuple[str, ...]]:
    """For each identity column, the features that are constant within its labels and no other's.

    What is constant within a school is so within its classes too, and is the school's.
    """

    def owner(column: Column) -> str | None:
        found = {name: labels for name, labels in identities.items() if constant_within(column, labels)}
        outermost = (
            name
            for name, own in found.items()
            if all(other is own or constant_within(own, other) for other in found.values())
        )
        return next(outermost, None)

    owners = {feature: owner(column) for feature, column in features.columns.items()}
    groups = {name: tuple(f for f in owners if owners[f] == name) for name in identities}
    return {group_named_after(name): members for name, members in groups.items() if members}
