"""A client's page."""

from zipfile import ZipFile

import pytest
from playwright.sync_api import expect


def open_client(console, server, client_id):
    console.sign_in(server)
    console.open_view("Clients")
    console.click_link(client_id)
    expect(console.page.locator(".client-heading")).to_have_text(client_id)


def test_reference_is_removed_and_client_is_unlocked(console, locked_server):
    kept_id = locked_server.client.get("/v1/clients/alice").json()["images"][1]["image_id"]
    open_client(console, locked_server, "alice")
    console.rows.first.get_by_role("button").click()
    console.click_button("Remove reference")
    console.expect_result("Reference removed")
    expect(console.rows.get_by_role("button")).to_have_count(0)
    console.click_button("Unlock")
    console.expect_result("Unlocked")
    client = locked_server.client.get("/v1/clients/alice").json()
    assert [image["image_id"] for image in client["images"]] == [kept_id]
    assert client["locked_until"] is None


def test_changes_by_someone_else_appear(console, locked_server):
    page = console.page
    page.clock.install()
    open_client(console, locked_server, "alice")
    image_id = locked_server.client.get("/v1/clients/alice").json()["images"][0]["image_id"]
    console.click_button(f"Remove reference {image_id}")
    locked_server.client.delete(f"/v1/clients/alice/images/{image_id}").raise_for_status()
    console.click_button("Remove reference")
    console.expect_result("No such reference")
    expect(page.get_by_text(image_id)).to_have_count(0)

    console.open_view("Clients")
    expect(console.rows).to_contain_text("Locked")
    console.rows.get_by_role("link").focus()
    locked_server.client.post("/v1/clients/alice/unlock").raise_for_status()
    page.clock.fast_forward(10_000)
    expect(console.rows).not_to_contain_text("Locked")
    expect(console.rows.get_by_role("link")).to_be_focused()
    locked_server.delete_client("alice").raise_for_status()
    page.clock.fast_forward(10_000)
    expect(page.get_by_text("No clients yet")).to_be_visible()


@pytest.mark.parametrize(
    ("choice", "expected_count"), [("Erase everything", 0), ("Erase, but keep attempts", 1)]
)
def test_erasure_needs_a_confirmation(console, server, alice, choice, expected_count):
    client_id = f"leaver-{expected_count}"
    server.enroll_client(client_id, alice[:1]).raise_for_status()
    open_client(console, server, client_id)
    console.click_button("Erase…")
    console.page.keyboard.press("Enter")
    expect(console.dialog).to_have_count(0)
    assert server.client.get(f"/v1/clients/{client_id}").status_code == 200
    console.click_button("Erase…")
    console.click_button(choice)
    console.expect_result("Erased")
    assert server.client.get(f"/v1/clients/{client_id}").status_code == 404
    query = {"client_id": client_id, "action": "enroll"}
    assert server.client.get("/v1/attempts", params=query).json()["match_count"] == expected_count


def test_fields_are_edited_and_exported(console, enrolled_server):
    page, api, name = console.page, enrolled_server.client, "<b>Zoë</b> =1+1"
    api.patch("/v1/clients/alice", json={"metadata": {"desk": 7, "old": "x"}}).raise_for_status()
    open_client(console, enrolled_server, "alice")
    console.click_button("Edit…")
    page.get_by_role("textbox", name="Name", exact=True).fill(name)
    page.get_by_label("Last valid day").fill("2099-06-30")
    console.click_button("Remove field old")
    console.click_button("Add a field")
    page.keyboard.type("desk")
    page.get_by_label("Field value").last.fill("IT")
    console.click_button("Save")
    console.expect_result("Check the input", "same name")
    page.get_by_label("Field name").last.fill("team")
    api.patch("/v1/clients/alice", json={"groups": ["north"]}).raise_for_status()
    console.click_button("Save")
    expect(page.locator(".client-heading")).to_have_text(name)
    console.click_button("Disable")
    console.expect_result("Disabled")
    expected = {
        "display_name": name,
        "groups": ["north"],
        "metadata": {"desk": 7, "team": "IT"},
        "expires_at": "2099-06-30T14:59:59Z",
        "enabled": False,
    }
    client = api.get("/v1/clients/alice").json()
    assert {field: client[field] for field in expected} == expected
    with ZipFile(console.download_file("Export data")) as archive:
        assert any(b"Zo" in archive.read(member) for member in archive.namelist())


def test_crops_need_the_images_scope(console, enrolled_server, get_key):
    crops = console.page.locator(".crop canvas")
    open_client(console, enrolled_server, "alice")
    expect(crops).to_have_count(2)
    console.rows.first.get_by_role("button").click()
    expect(console.dialog.locator("canvas")).to_be_visible()
    console.click_button("Cancel")
    assert sum("/images/" in url for url in console.request_urls) == 2

    console.click_button("Sign out")
    console.submit_key(get_key("read"))
    console.click_link("alice")
    expect(console.page.get_by_role("main").get_by_role("button")).to_have_text(["Export data"])
    expect(crops).to_have_count(0)


@pytest.mark.parametrize("client_id", ["<img src=x onerror=alert(1)>", "a?b#c&d=%2e+\\ é 李"])
def test_client_id_stays_text(console, server, alice, client_id):
    def expect_text():
        expect(console.page.locator("main .client-id").first).to_have_text(client_id)
        expect(console.page.locator("main img")).to_have_count(0)

    console.sign_in(server)
    console.enroll_files(client_id, alice[0])
    expect_text()
    console.click_link("Verify now")
    expect(console.get_button("Verify")).to_be_visible()
    console.choose_files(alice[0])
    console.click_button("Verify")
    console.expect_result("Verified")
    expect_text()
    console.open_view("Clients")
    expect_text()
    console.click_link(client_id)
    console.click_link("View attempts")
    expect(console.rows.filter(has_text="Verified")).to_have_count(1)
    expect_text()


def test_api_reference_loads_from_the_service_alone(console, server):
    console.open_page(f"{server.url}/")
    console.page.goto(f"{server.url}/docs")
    expect(console.page.get_by_text("/v1/identify").first).to_be_visible()
