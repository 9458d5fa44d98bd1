import pytest

from faceverify.service.client_lists import list_clients
from faceverify.service.clients import delete_client, get_client, update_client
from faceverify.service.enrollment import enroll_client
from faceverify.service.principal import ADMIN


@pytest.fixture
def import_rows(deployment, people, tmp_path):
    """A function that imports CSV rows. The image `2-1.png` is `people[2][1]`."""
    for person_index, images in enumerate(people[:6]):
        for image_index, image in enumerate(images[:3]):
            (tmp_path / f"{person_index}-{image_index}.png").write_bytes(image)

    def run_import(rows, *options, expected_status=0):
        path = tmp_path / "staff.csv"
        path.write_text("\n".join(rows) + "\n", encoding="utf-8")
        return deployment.run_command("import", path, *options, expected_status=expected_status)

    return run_import


def get_statuses(service):
    return {client.client_id: client.status for client in list_clients(service, ADMIN).clients}


def get_image_ids(service, client_id):
    return {image.image_id for image in get_client(service, ADMIN, client_id).images}


def test_second_import_updates_fields_and_only_its_own_images(import_rows, service, people):
    header = "No,Image,Display Name,Groups,Team,Desk"
    options = ("--column", "client_id=No")
    import_rows([header, "007,0-0.PNG,José,north,IT,4"], *options)
    [table_id] = get_image_ids(service, "007")
    camera_id = enroll_client(service, ADMIN, "007", [people[0][2]]).images[0].image_id
    update_client(service, ADMIN, "007", {"metadata": {"Desk": "4", "consent": True}})
    rows = [header, "007,0-1.png,José Ruiz,south,HR,"]
    preview = import_rows(rows, *options, "--dry-run").stdout
    assert "Would update 007: display_name=José Ruiz; groups=['south']; metadata; images" in preview
    assert get_image_ids(service, "007") == {table_id, camera_id}

    # An unusable or missing file must not cost the stored reference.
    for name in ("staff.csv", "absent.png"):
        result = import_rows(
            [header, f"007,{name},José,north,IT,4"], *options, "--strict", expected_status=1
        )
        assert "Skipped row 2" in result.stderr
        assert get_image_ids(service, "007") == {table_id, camera_id}

    import_rows(rows, *options, "--strict")
    client = get_client(service, ADMIN, "007")
    assert (client.display_name, client.groups) == ("José Ruiz", ["south"])
    assert client.metadata == {"consent": True, "Team": "HR"}
    assert get_image_ids(service, "007") & {table_id, camera_id} == {camera_id}
    assert client.reference_count == 2
    assert "0 updated, 1 unchanged" in import_rows(rows, *options).stdout
    assert get_client(service, ADMIN, "007") == client


def test_sync_disables_leavers_and_enables_only_those_it_disabled(import_rows, service, people):
    rows = ["client_id,image,expires_at", *(f"p{index},{index}-0.png," for index in range(5))]
    import_rows(rows, "--force")
    enroll_client(service, ADMIN, "visitor", [people[5][0]], force=True)
    all_enabled = get_statuses(service)

    result = import_rows(rows[:4], "--sync", expected_status=1)
    assert "2 of the 5" in result.stderr
    assert "Would disable p3" in import_rows(rows[:4], "--sync", "--dry-run").stdout
    assert get_statuses(service) == all_enabled
    # p3's row is skipped, but p3 has not left.
    import_rows([*rows[:4], "p3,,soon"], "--sync")
    assert get_statuses(service) == all_enabled | {"p4": "disabled"}

    update_client(service, ADMIN, "p0", {"enabled": False})
    import_rows(rows)
    assert get_statuses(service)["p4"] == "disabled"
    import_rows(rows, "--sync")
    assert get_statuses(service) == all_enabled | {"p0": "disabled"}
    assert "3 disabled" in import_rows(rows[:3], "--sync", "--yes").stdout


def test_no_import_enrolls_an_erased_client(import_rows, deployment, service, people, tmp_path):
    rows = ["client_id,image", "ann,0-0.png", "bob,1-0.png"]
    import_rows(rows)
    delete_client(service, ADMIN, "ann", keep_attempts=True)
    (tmp_path / "images").mkdir()
    (tmp_path / "images" / "ann.png").write_bytes(people[0][0])
    for options in ((), ("--dry-run",), ("--force",)):
        assert "'ann' was erased" in import_rows(rows, *options).stderr
    result = deployment.run_command("import", tmp_path / "images", expected_status=1)
    assert "--include-erased" in result.stderr
    assert list(get_statuses(service)) == ["bob"]
    import_rows(rows, "--include-erased")
    assert list(get_statuses(service)) == ["ann", "bob"]
