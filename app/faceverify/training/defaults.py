"""The options that suit each kind of feature."""

from dataclasses import replace
from typing import Any

from faceverify.arrays import FloatArray
from faceverify.errors import InvalidRequestError
from faceverify.features.precomputed import PrecomputedExtractor
from faceverify.subspace.method import Method
from faceverify.subspace.options import MethodOptions

# Larger sets show enough variation by themselves.
MAX_AUGMENTED_IMAGE_COUNT = 500
EMBEDDING_REGULARIZATION = 4.0
# With fewer images per dimension of an embedding, the data cannot say which dimensions to drop.
MIN_IMAGES_PER_DIMENSION = 20


def resolve_options[O: MethodOptions](
    method: Method[O], options: O, feature_name: str, features: FloatArray
) -> O:
    """Return `options` completed for training on (image_count, feature_count) `features`."""
    image_count, feature_count = features.shape
    defaults: dict[str, Any] = {"all_directions": True}
    if feature_name == "pixels":
        defaults["augmented"] = method.supervised and image_count <= MAX_AUGMENTED_IMAGE_COUNT
        defaults["balanced"] = True
    elif feature_name == PrecomputedExtractor.name:
        pass  # Nothing is known of these features.
    elif options.augmented:
        raise InvalidRequestError(f"augmented needs pixels, but features is {feature_name!r}.")
    else:
        # A network has learnt from far more faces than most training sets hold. So keep all of
        # its embedding, and move only as far from its own metric as the data supports.
        options = replace(options, split_signs=True)
        embedding_size = feature_count // 2
        defaults["regularization"] = EMBEDDING_REGULARIZATION
        if method.supervised:
            # The spare bases make sure that they span the embedding.
            defaults["basis_count"] = embedding_size + embedding_size // 4
            if image_count < MIN_IMAGES_PER_DIMENSION * embedding_size:
                defaults["dimension"] = embedding_size
    unset = {name: value for name, value in defaults.items() if name in options.list_unset_names()}
    return replace(options, **unset)
