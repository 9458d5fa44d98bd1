"""Arrange CelebA as a directory of people: `python -m recipe.celeba IMAGES IDENTITIES OUTPUT`."""

import argparse
from pathlib import Path


def link_images(image_directory: Path, identity_path: Path, output_directory: Path) -> None:
    """Link each image that `identity_path` lists into its person's subdirectory."""
    image_paths = {path.name: path.absolute() for path in image_directory.rglob("*.jpg")}
    for line in identity_path.read_text().splitlines():
        file_name, person = line.split()
        link_path = output_directory / person / file_name
        # Some copies of the list have a header row.
        if person.isdigit() and not link_path.is_symlink():
            link_path.parent.mkdir(parents=True, exist_ok=True)
            link_path.symlink_to(image_paths[file_name])


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description="Arrange CelebA as a directory of people.")
    parser.add_argument("image_directory", type=Path, help="img_align_celeba")
    parser.add_argument("identity_path", type=Path, help="identity_CelebA.txt")
    parser.add_argument("output_directory", type=Path)
    link_images(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
