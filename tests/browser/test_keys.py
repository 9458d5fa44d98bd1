from playwright.sync_api import expect

from tests.server import create_headers


def test_door_key_is_created_shown_once_and_revoked(console, server):
    page = console.page
    console.sign_in(server)
    console.open_view("Keys")
    page.get_by_role("textbox", name="Name").fill("side-door")
    page.get_by_role("textbox", name="Groups").fill(" north, south ,")
    page.get_by_label("Last valid day").fill("2099-06-30")
    console.click_button("Create key")
    console.expect_result("Key created")
    key = console.notice.locator("code").inner_text()
    state = server.client.get("/v1/key", headers=create_headers(key)).json()
    assert state["scopes"] == ["verify"]
    assert state["groups"] == ["north", "south"]
    assert state["liveness"] == "required"
    # The end of that day in Tokyo.
    assert state["expires_at"] == "2099-06-30T14:59:59Z"

    console.open_view("Model")
    page.go_back()
    row = console.rows.filter(has_text="side-door")
    expect(row).to_contain_text("Active")
    assert key not in page.content()
    console.click_button("Revoke side-door")
    console.click_button("Revoke key")
    expect(row).to_contain_text("Revoked")
    assert server.client.get("/v1/key", headers=create_headers(key)).status_code == 401


def test_invalid_key_is_explained_and_keeps_the_form(console, server):
    server.create_key("taken", "verify")
    console.sign_in(server)
    console.open_view("Keys")
    name_input = console.page.get_by_role("textbox", name="Name")
    name_input.fill("taken")
    console.click_button("Create key")
    expect(console.notice).to_contain_text("taken")
    expect(console.notice).to_contain_class("warning")
    expect(name_input).to_have_value("taken")
    console.page.get_by_role("checkbox", name="verify").uncheck()
    console.click_button("Create key")
    console.expect_result("Check the input", "at least one scope")
