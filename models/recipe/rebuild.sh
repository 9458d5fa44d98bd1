#!/usr/bin/env bash
# Rebuild the networks of faceverify_models:
#   models/recipe/rebuild.sh TERMS_OF_USE DETECTOR_PEOPLE [OTHER_PEOPLE]...
# Each directory has a subdirectory of images per person. The detector and the landmarks learn
# from the first alone, and the embedding from all. Further arguments for every training step,
# such as --step-count, go in TRAINING_OPTIONS.
# Run again after an interruption, it resumes from WORK_DIRECTORY; delete that to start over.
set -euo pipefail
terms_of_use="${1:?usage: rebuild.sh TERMS_OF_USE DETECTOR_PEOPLE [OTHER_PEOPLE]...}"
mapfile -t directories < <(realpath "${@:2}")
cd "$(dirname "$0")/.."
work="${WORK_DIRECTORY:-recipe/work}"
output="${OUTPUT_DIRECTORY:-faceverify_models}"
read -ra options <<<"${TRAINING_OPTIONS:-}"

# MediaPipe 0.10.21 needs Python 3.12 or older, and PyTorch stays out of the project's environment.
run_mediapipe() {
    uv run --no-project --python '>=3.11,<3.13' --with mediapipe==0.10.21 python -m "$@"
}
run_torch() {
    uv run --no-project --python 3.15 --with torch,onnx,opencv-python-headless,scipy python -m "$@"
}

for directory in "${directories[@]}"; do
    uv run python -m recipe.embedding.crops "$directory" "$work/crops"
done
[ -e "$work/labels.npz" ] || run_mediapipe recipe.labelling "${directories[0]}" "$work/labels.npz"
[ -e "$work/pack.npz" ] ||
    run_torch recipe.detector.pack "${directories[0]}" "$work/labels.npz" "$work/pack.npz"

for network in detector landmarks; do
    run_torch recipe.detector "$network" "$work/pack.npz" "$work" "$output" "${options[@]}"
done
run_torch recipe.embedding "$work/crops" "$work/compact.pt" "${options[@]}"
run_torch recipe.embedding.export "$work/compact.pt" "$output" --terms-of-use "$terms_of_use"
