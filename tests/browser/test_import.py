import pytest
from playwright.sync_api import expect

from tests.server import start_server


@pytest.fixture
def server(tmp_path):
    """A server of its own, since an import does not enroll the ids that other tests erased."""
    with start_server(tmp_path / "server") as server:
        yield server


@pytest.fixture
def image_directory(tmp_path, orl_faces):
    directory = tmp_path / "photos"
    directory.mkdir()
    for number, images in enumerate(list(orl_faces.values())[:12]):
        (directory / f"{number}.png").write_bytes(images[0])
    (directory / "12.png").write_bytes(b"not an image")
    return directory


def choose_table(console, directory, header, rows):
    path = directory.parent / "staff.csv"
    path.write_text("\n".join([header, *rows]), encoding="utf-8-sig")
    console.choose_paths("Choose spreadsheet", path)
    return path


def expect_counts(console, **counts):
    for name, count in counts.items():
        statistic = console.page.locator(".statistics div").filter(has_text=name)
        expect(statistic.locator("dd")).to_have_text(str(count))


def list_clients(server):
    return {c["client_id"]: c for c in server.client.get("/v1/clients").json()["clients"]}


def test_table_is_previewed_applied_and_synced(console, server, image_directory):
    page, header = console.page, "Employee No;Image;Display Name;Groups;Desk"
    rows = [f"{number:03};photos/{number}.png;José {number};north;D1" for number in range(14)]
    console.sign_in(server)
    console.open_view("Import")
    choose_table(console, image_directory, header, rows)
    console.choose_paths("Choose directory", image_directory)
    console.click_button("Preview changes")
    console.expect_result("A column is missing")
    page.get_by_role("combobox", name="Id column").select_option("Employee No")
    console.click_button("Preview changes")
    console.expect_result("Preview")
    expect_counts(console, New=12, Skipped=2)
    expect(console.rows.first).to_contain_text("12.png: The file is not a readable image")
    expect(console.rows.nth(1)).to_contain_text("13.png' was not found")
    assert list_clients(server) == {}

    held_routes = console.hold_requests("**/import/clients*")
    with page.expect_request("**/import/clients*"):
        console.click_button("Apply changes")
    console.open_view("Model")
    held_routes[0].continue_()
    page.go_back()
    expect(page.get_by_role("progressbar", name="10 of 14")).to_be_visible()
    page.unroute("**/import/clients*")
    console.expect_result("Imported")
    client = list_clients(server)["007"]
    assert (client["display_name"], client["metadata"]) == ("José 7", {"Desk": "D1"})

    choose_table(console, image_directory, header, [rows[0].replace("north", "south"), rows[1]])
    page.get_by_role("checkbox", name="Sync").check()
    console.click_button("Preview changes")
    expect_counts(console, New=0, Updated=1, Unchanged=1, Disabled=10)
    console.click_button("Apply changes")
    expect(console.dialog).to_contain_text("Disable 10 of 12 clients?")
    console.click_button("Disable them")
    console.expect_result("Imported")
    clients = list_clients(server)
    assert [client_id for client_id in clients if clients[client_id]["enabled"]] == ["000", "001"]
    assert clients["000"]["groups"] == ["south"]


def test_ambiguous_date_changed_file_and_outage(console, server, image_directory):
    page = console.page
    console.sign_in(server)
    console.open_view("Import")
    path = choose_table(console, image_directory, "client_id,image", [])
    console.choose_paths("Choose images", image_directory / "0.png")
    path.write_text("client_id,image,expires_at\nalice,0.png,03/04/2099")
    console.click_button("Preview changes")
    console.expect_result("File changed", "Choose it again")
    console.choose_paths("Choose spreadsheet", path)
    console.click_button("Preview changes")
    console.expect_result("The dates are ambiguous")
    page.get_by_role("combobox", name="Dates").select_option("day_first")
    console.click_button("Preview changes")
    console.expect_result("Preview")
    page.route("**/import/clients*", lambda route: route.abort(), times=1)
    console.click_button("Apply changes")
    console.expect_result("The service is unreachable", "Import again to finish")
    console.click_button("Preview changes")
    console.click_button("Apply changes")
    console.expect_result("Imported")
    assert list_clients(server)["alice"]["expires_at"].startswith("2099-04-03")
