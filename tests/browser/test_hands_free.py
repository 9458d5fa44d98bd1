"""The kiosk of an `identify` key."""

import pytest
from playwright.sync_api import expect

from tests.browser.camera import show_still
from tests.browser.turning_camera import show_head
from tests.heads import read_stills
from tests.server import start_server

IDLE_TEXT = "Step up to the camera"


@pytest.fixture
def head(server, faces_directory):
    """The stills of the client "carol"."""
    stills = read_stills(faces_directory, 2)
    server.enroll_client("carol", [stills[0]]).raise_for_status()
    return stills


def count_requests(console, path):
    return sum(url.endswith(path) for url in console.request_urls)


def test_session_starts_when_someone_steps_up(console, server, get_key, head):
    page = console.page
    show_still(page)
    console.sign_in(server, get_key("identify", "required"))
    expect(console.guidance).to_have_text(IDLE_TEXT)
    assert count_requests(console, "/sessions") == 0
    show_head(page, head)
    console.expect_result("Welcome, carol")
    show_still(page)
    expect(console.notice).to_have_count(0)
    assert "carol" not in page.content()

    show_head(page, head, wrong_direction=True)
    console.expect_result("The head turns were not recognized")
    show_head(page, head)
    console.click_button("Try again")
    console.expect_result("Welcome, carol")
    assert count_requests(console, "/sessions") == 3
    assert console.get_track_states() == ["live"]


def test_print_gets_no_greeting_and_a_badge_takes_over(console, server, get_key, head, alice):
    page, capture = console.page, console.page.locator("faceverify-capture")
    server.enroll_client("alice", alice[:1]).raise_for_status()
    show_still(page, alice[0])
    console.sign_in(server, get_key("verify,identify"))
    expect(capture).to_contain_text("turn your head")
    show_still(page)
    console.expect_result("No face found")
    expect(capture).to_have_count(0)

    show_still(page, alice[0])
    expect(capture).to_contain_text("turn your head")
    page.keyboard.type("c")
    expect(capture).to_have_count(0)
    show_head(page, head)
    page.keyboard.type("arol\n")
    console.expect_result("Welcome, carol")


def test_passerby_and_lingering_face_start_no_attempt(console, enrolled_server, get_key, alice):
    def wait_for_frames(frame_count):
        for _ in range(frame_count):
            with console.page.expect_response("**/v1/detect"):
                pass

    show_still(console.page, alice[0], scale=0.7)
    console.sign_in(enrolled_server, get_key("identify", "off"))
    expect(console.guidance).to_have_text("Come closer")
    wait_for_frames(3)
    assert count_requests(console, "/identify") == 0
    show_still(console.page, alice[0])
    console.expect_result("Welcome, alice")
    wait_for_frames(3)
    assert count_requests(console, "/identify") == 1


def test_recovery_from_a_restart_a_reload_and_a_lost_camera(console, tmp_path, alice):
    page = console.page
    show_still(page)
    with start_server(tmp_path) as server:
        server.enroll_client("alice", alice[:2]).raise_for_status()
        console.sign_in(server, server.create_key("door", "identify", "--liveness", "off"))
        expect(console.guidance).to_have_text(IDLE_TEXT)
        page.evaluate("navigator.serviceWorker.ready")
    expect(console.guidance).to_have_text("The service is unreachable. Retrying…")
    with start_server(tmp_path, port=server.port):
        expect(console.guidance).to_have_text(IDLE_TEXT)
    page.reload()
    expect(page.get_by_role("status")).to_contain_text("Retrying automatically")
    with start_server(tmp_path, port=server.port):
        expect(console.guidance).to_have_text(IDLE_TEXT)
        page.evaluate("cameraTracks[0].stop()")
        show_still(page, alice[0])
        console.expect_result("Welcome, alice")
        assert console.get_track_states() == ["ended", "live"]
