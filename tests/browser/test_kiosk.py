"""The kiosk at which people enter an id."""

import pytest
from playwright.sync_api import expect

from tests.browser.camera import show_still


@pytest.fixture
def kiosk(console, enrolled_server, get_key, alice):
    """A kiosk that takes one frame, with "alice" in front of it."""
    show_still(console.page, alice[0])
    console.page.clock.install()
    console.sign_in(enrolled_server, get_key("verify", "off"))
    return console


@pytest.mark.parametrize("scopes", ["verify", "identify"])
def test_kiosk_has_no_files_links_or_sign_out(console, server, get_key, scopes):
    page = console.page
    console.sign_in(server, get_key(scopes))
    page.goto(f"{server.url}/#compare")
    page.reload()
    expect(page.locator(".kiosk")).to_be_visible()
    expect(page.locator("input[type=file], nav, a, header button")).to_have_count(0)
    page.goto(f"{server.url}/#sign-out")
    console.click_button("Sign out")
    expect(page.get_by_label("API key")).to_be_visible()
    assert "live" not in console.get_track_states()


def test_result_id_and_camera_are_cleared(kiosk):
    page, id_input = kiosk.page, kiosk.page.get_by_label("Your id")
    expect(page.get_by_text("type your id and press Enter")).to_be_visible()
    page.keyboard.type("alice\n")
    kiosk.expect_result("Welcome, alice")
    expect(id_input).to_be_empty()
    page.clock.fast_forward(5_000)
    assert "alice" not in page.content()

    page.keyboard.press("Control+z")
    expect(id_input).to_be_empty()
    id_input.fill("abandoned")
    page.clock.fast_forward(61_000)
    assert id_input.input_value() == ""
    expect(page.get_by_text("The camera is off")).to_be_visible()
    assert kiosk.get_track_states() == ["ended"]


@pytest.mark.parametrize("selector", ["h1", "button"])
def test_badge_reaches_the_id_field_after_a_click(kiosk, selector):
    kiosk.page.locator(selector).click()
    kiosk.page.locator(selector).focus()
    kiosk.page.keyboard.type("alice\n")
    kiosk.expect_result("Welcome, alice")


def test_second_badge_starts_a_new_attempt(kiosk, enrolled_server, bob):
    enrolled_server.enroll_client("bob", bob[:2]).raise_for_status()
    show_still(kiosk.page)
    kiosk.page.keyboard.type("alice\n")
    expect(kiosk.guidance).to_have_text("Look at the camera")
    kiosk.page.keyboard.type("b")
    show_still(kiosk.page, bob[0])
    expect(kiosk.guidance).to_have_text("Ready")
    kiosk.page.keyboard.type("ob\n")
    kiosk.expect_result("Welcome, bob")
    assert not any("/alice/" in url for url in kiosk.request_urls)


@pytest.mark.parametrize("client_id", ["alice", "unknown"])
def test_impostor_and_unknown_id_look_alike(kiosk, bob, client_id):
    show_still(kiosk.page, bob[0])
    kiosk.submit_id(client_id, "Verify")
    expect(kiosk.notice).to_have_text("Not verifiedThe face does not match this id.")


def test_errors_are_worded_for_the_public(kiosk, locked_server, alice, bob):
    kiosk.submit_id("alice", "Verify")
    kiosk.expect_result("This id is locked", "Wait, or ask a member of staff. Try again in")
    expect(kiosk.notice.get_by_role("button")).to_have_count(0)
    show_still(kiosk.page, alice[0], bob[0])
    expect(kiosk.guidance).to_have_text("One person at a time")
    kiosk.submit_id("carol", "Verify")
    expect(kiosk.notice).to_have_text("More than one faceOne person at a time, please.")


def test_call_that_hangs_is_reported_and_retried(kiosk):
    kiosk.hold_requests("**/v1/detect")
    with kiosk.page.expect_request("**/v1/detect"):
        kiosk.page.keyboard.type("a")
    kiosk.page.clock.run_for(6_000)
    expect(kiosk.guidance).to_have_text("The service is unreachable. Retrying…")
    kiosk.page.unroute("**/v1/detect")
    kiosk.page.keyboard.type("lice\n")
    kiosk.expect_result("Welcome, alice")
