import pytest

from faceverify.service.client_lists import list_clients
from faceverify.service.principal import ADMIN


@pytest.fixture
def write_images(tmp_path):
    """A function that writes images by relative path, and returns their directory."""

    def write(images):
        for name, image in images.items():
            path = tmp_path / "images" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(image)
        return tmp_path / "images"

    return write


def get_reference_counts(deployment):
    page = list_clients(deployment.open_service(model=None), ADMIN)
    return {client.client_id: client.reference_count for client in page.clients}


def test_import_reads_both_layouts_and_lists_rejections(deployment, write_images, people):
    directory = write_images(
        {
            "alice/1.png": people[0][0],
            "alice/1 copy.png": people[0][0],
            "alice/notes.txt": b"text",
            "alice.png": people[0][1],
            "bob.png": people[1][0],
            "zed.png": people[1][0],
        }
    )
    dry_run = deployment.run_command("import", directory, "--dry-run")
    assert (
        "no faceverify database" in deployment.run_command("keys", "list", expected_status=1).stderr
    )
    result = deployment.run_command("import", directory)
    for output in (dry_run, result):
        assert "3 images of 2 clients; 1 already stored; 2 skipped" in output.stdout
        assert "notes.txt: invalid_image" in output.stderr
        assert "zed.png: duplicate_face" in output.stderr
    dry_run = deployment.run_command("import", directory, "--dry-run", "--force")
    assert "1 images of 1 clients; 4 already stored; 1 skipped" in dry_run.stdout
    assert "0 images" in deployment.run_command("import", directory).stdout
    assert get_reference_counts(deployment) == {"alice": 2, "bob": 1}
    deployment.run_command("import", directory, "--force")
    assert get_reference_counts(deployment) == {"alice": 2, "bob": 1, "zed": 1}


def test_mismatch_keeps_only_a_majority(
    sqlite_deployment, strict_model_path, write_images, people, impostor_image
):
    images = [impostor_image, *people[0][:2]]
    directory = write_images(
        {f"a/{index}.png": image for index, image in enumerate(images[:2])}
        | {f"b/{index}.png": image for index, image in enumerate(images)}
    )
    for _ in range(2):
        result = sqlite_deployment.run_command("import", directory, "--model", strict_model_path)
        assert result.stderr.count("face_mismatch") == 3
        assert "b/0.png: face_mismatch" in result.stderr
        assert get_reference_counts(sqlite_deployment) == {"b": 2}


def test_directory_of_many_people_enrolls_nobody(sqlite_deployment, write_images, people):
    directory = write_images({f"photos/emp{k}.png": files[0] for k, files in enumerate(people)})
    result = sqlite_deployment.run_command("import", directory, expected_status=1, model="default")
    assert f"import {str(directory / 'photos')!r}" in result.stderr
    assert get_reference_counts(sqlite_deployment) == {}


@pytest.mark.parametrize("names", [("ana_1", "ana_2"), ("ana", "ana (2)"), ("ana", "ana - Copy")])
def test_numbered_files_get_advice_on_the_layout(sqlite_deployment, write_images, people, names):
    directory = write_images({f"{name}.png": people[0][0] for name in names})
    result = sqlite_deployment.run_command("import", directory)
    assert f"a subdirectory per person, such as {str(directory / 'ana')!r}" in result.stderr
    assert "one subdirectory named 'ana'" in result.stderr


def test_images_past_the_limit_are_listed(sqlite_deployment, write_images, people):
    images = [image for person in people for image in person][:52]
    directory = write_images({f"a/{index}.png": image for index, image in enumerate(images)})
    for _ in range(2):
        result = sqlite_deployment.run_command("import", directory, "--force")
        assert result.stderr.count("too_many_references") == 2
    assert get_reference_counts(sqlite_deployment) == {"a": 50}


def test_directory_without_usable_images_fails(sqlite_deployment, write_images):
    result = sqlite_deployment.run_command(
        "import", write_images({"a.jpg": b"text"}), expected_status=1
    )
    assert "holds no image" in result.stderr


def test_killed_import_resumes(deployment, orl_directory, orl_faces):
    arguments = ("import", orl_directory, "--force")
    deployment.kill_command("faceverify.service.enrollment.insert_reference", 30, *arguments)
    expected = {person: len(images) for person, images in orl_faces.items()}
    partial = get_reference_counts(deployment)
    assert 0 < sum(partial.values()) < 30
    assert partial.items() < expected.items()
    assert f"{sum(partial.values())} already stored" in deployment.run_command(*arguments).stdout
    assert get_reference_counts(deployment) == expected
