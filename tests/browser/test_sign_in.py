import pytest
from playwright.sync_api import expect

from tests.server import start_server


def test_wrong_key_is_explained(console, server):
    console.open_page(f"{server.url}/")
    console.submit_key("wrong")
    console.expect_result("The key was not accepted", "mistyped")
    console.submit_key("“quoted”")
    console.expect_result("The key was not accepted", "only ASCII")


def test_key_lasts_through_a_reload_until_sign_out(console, server):
    console.sign_in(server, f" {server.admin_key} ")
    console.open_view("Model")
    console.page.reload()
    expect(console.page.get_by_role("heading", level=1)).to_have_text("Model")
    console.click_button("Sign out")
    expect(console.page.get_by_label("API key")).to_be_empty()
    assert console.page.evaluate("sessionStorage.length + localStorage.length") == 0


def test_revoked_key_signs_out_and_stops_the_camera(console, server):
    console.sign_in(server, server.create_key("revoked", "enroll"))
    console.click_button("Start camera")
    expect(console.page.locator(".face-boxes[viewBox]")).to_be_attached()
    server.run_command("keys", "revoke", "revoked")
    console.expect_result("The key was not accepted")
    assert console.get_track_states() == ["ended"]


@pytest.mark.parametrize(
    ("scopes", "expected_views"),
    [
        ("enroll", ["Enroll", "Model"]),
        ("manage", ["Clients", "Attempts", "Model"]),
        ("read", ["Clients", "Attempts", "Model"]),
        ("enroll,manage", ["Enroll", "Clients", "Import", "Attempts", "Model"]),
        ("enroll,verify", ["Enroll", "Verify", "Compare", "Model"]),
    ],
)
def test_views_follow_the_scopes(console, server, get_key, scopes, expected_views):
    console.sign_in(server, get_key(scopes))
    expect(console.page.get_by_role("navigation").get_by_role("link")).to_have_text(expected_views)


def test_network_and_proxy_failures_can_be_retried(console, server):
    console.sign_in(server)
    console.page.route("**/v1/clients?*", lambda route: route.abort(), times=1)
    console.open_view("Clients")
    expect(console.page.get_by_role("alert")).to_contain_text("got no response")
    console.page.route("**/v1/clients?*", lambda route: route.fulfill(status=502), times=1)
    console.click_button("Try again")
    expect(console.page.get_by_role("alert")).to_contain_text("HTTP status 502")
    console.click_button("Try again")
    expect(console.page.get_by_text("No clients yet")).to_be_visible()


def test_aligned_model_under_a_root_path(console, aligned_model_path, alice, tmp_path):
    with start_server(tmp_path, "--model", aligned_model_path, "--root-path", "/faces") as server:
        base_url = f"http://127.0.0.1:{server.port}/faces/"
        # A reverse proxy removes the prefix. The fixture rejects any request outside `base_url`.
        console.page.route(
            f"{base_url}**",
            lambda route: route.continue_(url=route.request.url.replace("/faces/", "/", 1)),
        )
        console.sign_in(server, base_url=base_url)
        expect(console.page.get_by_text("cannot use the camera")).to_be_visible()
        expect(console.get_button("Capture")).to_have_count(0)
        console.enroll_files("alice", alice[0])
        console.click_link("Verify now")
        expect(console.get_button("Verify")).to_be_visible()
        console.choose_files(alice[0])
        console.click_button("Verify")
        console.expect_result("Verified")


def test_outage_during_a_reload_keeps_the_key(console, server, get_key):
    console.sign_in(server, get_key("verify"))
    console.page.route("**/v1/**", lambda route: route.abort())
    console.page.reload()
    expect(console.page.get_by_role("status")).to_contain_text("Retrying automatically")
    expect(console.page.get_by_label("API key")).to_have_count(0)
    console.page.unroute("**/v1/**")
    expect(console.page.get_by_label("Your id")).to_be_visible()
