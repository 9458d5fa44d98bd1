"""The verify, identify and compare views."""

import pytest
from playwright.sync_api import expect

GET_METER_FRACTIONS = """(track) => [
  track.firstChild.getBoundingClientRect().width / track.getBoundingClientRect().width,
  parseFloat(getComputedStyle(track, "::after").left) / track.getBoundingClientRect().width,
]"""


def verify_file(console, client_id, image):
    console.open_view("Verify")
    console.choose_files(image)
    console.submit_id(client_id, "Verify")


def test_meter_draws_the_similarity_against_the_threshold(console, enrolled_server, alice):
    expected = enrolled_server.verify_claim("alice", alice[2]).json()
    scores = [expected["similarity"], expected["threshold"]]
    console.sign_in(enrolled_server)
    verify_file(console, "alice", alice[2])
    console.expect_result("Verified", "Similarity {:.3f} Threshold {:.3f}".format(*scores))
    fractions = console.page.locator(".meter-track").evaluate(GET_METER_FRACTIONS)
    assert fractions == pytest.approx(scores, abs=0.005)


def test_result_is_removed_when_an_input_changes(console, enrolled_server, alice, bob):
    console.sign_in(enrolled_server)
    verify_file(console, "alice", alice[0])
    console.expect_result("Verified")
    console.choose_files(bob[0])
    expect(console.notice).to_have_count(0)
    console.click_button("Verify")
    console.expect_result("Not verified")
    console.page.get_by_label("Client id").fill("bob")
    expect(console.notice).to_have_count(0)


def test_result_is_removed_when_an_input_changed_during_the_request(
    console, enrolled_server, alice, bob
):
    console.sign_in(enrolled_server)
    held_routes = console.hold_requests("**/verify")
    with console.page.expect_request("**/verify"):
        verify_file(console, "alice", alice[0])
    console.choose_files(bob[0])
    held_routes[0].continue_()
    expect(console.page.get_by_text("No result yet")).to_be_visible()


def test_key_without_scores_gets_no_meter(console, enrolled_server, get_key, alice):
    console.sign_in(enrolled_server, get_key("enroll,verify"))
    verify_file(console, "alice", alice[0])
    console.expect_result("Verified")
    expect(console.page.locator(".meter")).to_have_count(0)


def test_unknown_id_leads_to_enrollment(console, server, alice):
    console.sign_in(server)
    verify_file(console, "carol", alice[0])
    console.expect_result("No such client", "Nobody is enrolled under this id.")
    console.click_link("Enroll this id")
    expect(console.get_button("Enroll")).to_be_visible()
    expect(console.page.get_by_label("Client id")).to_have_value("carol")


def test_locked_client_can_be_unlocked(console, locked_server, alice):
    console.sign_in(locked_server)
    verify_file(console, "alice", alice[0])
    console.expect_result("This id is locked", "second")
    console.click_button("Unlock now")
    console.expect_result("Lock removed")
    console.click_button("Verify")
    console.expect_result("Verified")


def test_identify_lists_candidates(console, enrolled_server, camera, alice, bob):
    camera.show_faces(bob[0])
    console.sign_in(enrolled_server)
    console.open_view("Identify")
    console.click_button("Identify")
    console.expect_result("No match")
    enrolled_server.enroll_client("bob", bob[:2]).raise_for_status()
    console.click_button("Identify")
    console.expect_result("Identified", "bob")
    expect(console.page.locator(".candidates .client-id")).to_have_text(["bob", "alice"])


def test_compare_takes_a_file_and_the_camera_or_two_files(console, server, camera, alice, bob):
    camera.show_faces(alice[0])
    console.sign_in(server)
    console.open_view("Compare")
    console.click_button("Compare")
    console.expect_result("No image", "Source image")
    console.choose_files(alice[0])
    console.click_button("Compare")
    console.expect_result("Same person")
    console.choose_files(bob[0], index=1)
    assert console.get_track_states() == ["ended"]
    console.click_button("Compare")
    console.expect_result("No match")
