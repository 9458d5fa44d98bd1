"""A client's page."""

import pytest
from playwright.sync_api import expect


def open_client(console, server, client_id):
    console.sign_in(server)
    console.open_view("Clients")
    console.click_link(client_id)
    expect(console.page.get_by_role("heading", level=2)).to_have_text(client_id)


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


def test_deletion_needs_a_confirmation(console, enrolled_server):
    open_client(console, enrolled_server, "alice")
    console.click_button("Delete…")
    console.page.keyboard.press("Enter")
    expect(console.dialog).to_have_count(0)
    assert enrolled_server.client.get("/v1/clients/alice").status_code == 200
    console.click_button("Delete…")
    console.click_button("Delete client")
    console.expect_result("Deleted")
    assert enrolled_server.client.get("/v1/clients/alice").status_code == 404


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
    expect(console.rows).to_have_count(2)
    expect_text()


def test_api_reference_loads_from_the_service_alone(console, server):
    console.open_page(f"{server.url}/")
    console.page.goto(f"{server.url}/docs")
    expect(console.page.get_by_text("/v1/identify").first).to_be_visible()
