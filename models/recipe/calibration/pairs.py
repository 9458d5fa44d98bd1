"""The pairs of images within a group, with the terms of their margin."""

from dataclasses import dataclass

import numpy as np

from faceverify.arrays import FloatArray, IndexArray
from faceverify.biometrics.acceptance import convert_to_z
from faceverify.model.pair_margins import PairMargins, Traits
from recipe.calibration.groups import Group

# Only the most similar impostors can be accepted.
KEPT_IMPOSTOR_FRACTION = 0.06
MAX_KEPT_PAIR_COUNT = 4000


@dataclass(frozen=True, eq=False)
class Pairs:
    """Similarities in Fisher's z, their (pair_count, term_count) terms, and their population."""

    z_values: FloatArray
    terms: FloatArray
    represented_count: float

    def compute_margins(self, weights: FloatArray) -> FloatArray:
        return np.asarray(np.maximum(self.terms @ weights, 0))


@dataclass(frozen=True, eq=False)
class ScoredGroup:
    group: Group
    impostor_tail: Pairs
    impostors: Pairs
    genuine: Pairs
    self_pairs: Pairs


def score_group(group: Group, margins: PairMargins) -> ScoredGroup:
    faces = group.faces.select_rows(group.faces.has_face)
    templates = margins.projection.create_templates(faces.features)
    traits = margins.measure_traits(templates, faces.qualities)
    similarities = templates @ templates.T
    is_genuine = faces.labels[:, None] == faces.labels
    impostors = np.flatnonzero(~is_genuine)
    np.fill_diagonal(is_genuine, False)
    generator = np.random.default_rng(0)

    def sample_pairs(indices: IndexArray, represented_count: float) -> Pairs:
        kept = generator.choice(indices, min(len(indices), MAX_KEPT_PAIR_COUNT), replace=False)
        terms = _compute_terms(margins, traits, *np.divmod(kept, len(templates)))
        kept_fraction = len(kept) / max(len(indices), 1)
        return Pairs(
            convert_to_z(similarities.flat[kept]), terms, represented_count * kept_fraction
        )

    tail_count = min(round(KEPT_IMPOSTOR_FRACTION * len(impostors)), MAX_KEPT_PAIR_COUNT)
    tail = impostors[np.argsort(-similarities.flat[impostors])[:tail_count]]
    return ScoredGroup(
        group,
        sample_pairs(tail, len(impostors)),
        sample_pairs(impostors, len(impostors)),
        sample_pairs(np.flatnonzero(is_genuine), int(is_genuine.sum())),
        sample_pairs(np.arange(len(templates)) * (len(templates) + 1), len(templates)),
    )


def pool_pairs(pairs: list[Pairs]) -> Pairs:
    return Pairs(
        np.concatenate([item.z_values for item in pairs]),
        np.concatenate([item.terms for item in pairs]),
        sum(item.represented_count for item in pairs),
    )


def _compute_terms(
    margins: PairMargins, traits: Traits, probes: IndexArray, references: IndexArray
) -> FloatArray:
    terms = margins.compute_terms(traits.select_rows(probes), traits.select_rows(references))
    return np.column_stack(np.broadcast_arrays(*terms))
