"""The pair parameters as arrays of a model file, and those that this release ships."""

import json
from collections.abc import Mapping
from dataclasses import fields
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray

from faceverify.features.extractor import FeatureExtractor
from faceverify.model.pair_margins import PairParameters, compute_network_digest

_ARRAY_TYPES = {"embeddings": np.float16, "conditions": np.uint8, "weights": np.float64}


def collect_pair_arrays(parameters: PairParameters) -> dict[str, NDArray[Any]]:
    values = {field.name: getattr(parameters, field.name) for field in fields(parameters)}
    arrays = {f"pair_{name}": np.asarray(values.pop(name), t) for name, t in _ARRAY_TYPES.items()}
    return arrays | {"pair_parameters": np.array(json.dumps(values))}


def read_pair_parameters(archive: Mapping[str, NDArray[Any]]) -> PairParameters | None:
    if "pair_parameters" not in archive:
        return None
    values = json.loads(str(archive["pair_parameters"]))
    values["condition_issues"] = tuple(values["condition_issues"])
    values |= {name: archive[f"pair_{name}"] for name in _ARRAY_TYPES}
    return PairParameters(**values)


def find_shipped_pair_parameters(extractor: FeatureExtractor) -> PairParameters | None:
    """Return the shipped parameters of the network that `extractor` runs, if there are any."""
    digest = compute_network_digest(extractor)
    sources = (item for item in files("faceverify_models").iterdir() if item.name.endswith(".npz"))
    for source in sources:
        with source.open("rb") as file, np.load(file) as archive:
            parameters = read_pair_parameters(archive)
        if parameters and parameters.network_digest == digest:
            return parameters
    return None
