"""Error rates of a network on people that it was not trained on."""

import torch
from torch import Tensor, nn

from recipe.camera import blur_images
from recipe.embedding.augmentation import (
    OCCLUSION_PROBABILITY,
    create_positions,
    occlude_faces,
    sample_pixels,
)
from recipe.embedding.dataset import FaceSet
from recipe.embedding.network import split_outputs

TARGET_FAR = 0.001
MAX_IMAGE_COUNT = 6144


@torch.no_grad()
def summarize_errors(network: nn.Sequential, faces: FaceSet) -> str:
    """Return the FRR and threshold at `TARGET_FAR`, when all images share a condition."""
    crops, labels = faces.images[-MAX_IMAGE_COUNT:] / 255, faces.labels[-MAX_IMAGE_COUNT:]
    x, y = create_positions(len(crops))
    clean = sample_pixels(crops, x, y)
    conditions = {
        "clean": clean,
        "blurred": blur_images(clean, torch.full((len(clean), 2), 2.4)),
        "occluded": occlude_faces(clean, x, y, OCCLUSION_PROBABILITY),
    }
    summaries = []
    for name, images in conditions.items():
        outputs = torch.cat([network(batch[:, None] * 255) for batch in images.split(1024)])
        summaries.append(f"{name}: {_summarize_pairs(split_outputs(outputs)[0], labels)}")
    return ", ".join(summaries)


def _summarize_pairs(embeddings: Tensor, labels: Tensor) -> str:
    similarities = embeddings @ embeddings.T
    is_pair = torch.ones_like(similarities, dtype=torch.bool).triu(1)
    is_genuine = labels[:, None] == labels
    impostor = similarities[is_pair & ~is_genuine]
    threshold = impostor.topk(1 + int(len(impostor) * TARGET_FAR)).values[-1]
    frr = (similarities[is_pair & is_genuine] <= threshold).float().mean()
    return f"FRR {frr:.1%} at {threshold:.3f}"
