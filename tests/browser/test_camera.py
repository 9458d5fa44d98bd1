import pytest
from playwright.sync_api import expect

from tests.browser.camera import FRAME_SIZE

HIDE_TAB = """() => {
  Object.defineProperty(document, "hidden", { value: true });
  document.dispatchEvent(new Event("visibilitychange"));
}"""


@pytest.fixture
def live_console(console, server, camera, alice):
    """The enroll view, whose camera shows a face left of the center."""
    camera.show_faces(alice[0], offset=-120)
    console.page.clock.install()
    console.sign_in(server)
    console.click_button("Start camera")
    expect(console.guidance).to_have_text("Ready")
    return console


@pytest.mark.parametrize(
    ("face_count", "options", "expected_text"),
    [
        (0, {}, "Look at the camera"),
        (1, {"scale": 0.45}, "Come closer"),
        (1, {"brightness": 0.1}, "Too dark: face a light"),
        (2, {}, "One person at a time"),
    ],
)
def test_guidance(console, server, camera, alice, bob, face_count, options, expected_text):
    camera.show_faces(*[alice[0], bob[0]][:face_count], **options)
    console.sign_in(server)
    console.click_button("Start camera")
    expect(console.guidance).to_have_text(expected_text)
    expect(console.page.locator(".face-boxes rect")).to_have_count(face_count)


def test_preview_is_mirrored_and_the_upload_is_not(live_console):
    page = live_console.page
    with page.expect_response("**/v1/detect") as response:
        pass
    box = response.value.json()["faces"][0]["box"]
    uploaded_fraction = (box["x"] + box["width"] / 2) / FRAME_SIZE[0]
    assert uploaded_fraction == pytest.approx(0.5 - 120 / FRAME_SIZE[0], abs=0.05)
    shown_fraction = page.locator(".face-boxes").evaluate(
        """(overlay) => {
          const [frame, box] = [overlay, overlay.firstChild].map((e) => e.getBoundingClientRect());
          return (box.x + box.width / 2 - frame.x) / frame.width;
        }"""
    )
    assert shown_fraction == pytest.approx(1 - uploaded_fraction, abs=0.01)
    expect(page.locator("video")).to_have_css("transform", "matrix(-1, 0, 0, 1, 0, 0)")


def test_one_detection_is_in_flight(live_console):
    page, held_routes = live_console.page, []
    with page.expect_request("**/v1/detect"):
        page.route("**/v1/detect", lambda route: held_routes.append(route))
    page.clock.run_for(5_000)
    live_console.click_button("Capture")
    page.wait_for_timeout(1_000)
    assert len(held_routes) == 1
    page.unroute("**/v1/detect")
    expect(page.get_by_role("img", name="Camera frame")).to_be_visible()


def test_guidance_does_not_spend_the_failure_limit(console, enrolled_server, camera, alice):
    key = enrolled_server.create_key("strict", "verify", "--max-failures-per-minute", "1")
    camera.show_faces()
    console.sign_in(enrolled_server, key)
    console.page.keyboard.type("a")
    for _ in range(4):
        with console.page.expect_response("**/v1/detect") as response:
            pass
        assert response.value.json() == {"faces": []}
    assert enrolled_server.verify_claim("alice", alice[0], key=key).json()["verified"]


@pytest.mark.parametrize(
    "end_use",
    [
        pytest.param(lambda console: console.click_button("Stop camera"), id="button"),
        pytest.param(lambda console: console.open_view("Verify"), id="navigation"),
        pytest.param(lambda console: console.click_button("Sign out"), id="sign_out"),
        pytest.param(lambda console: console.page.clock.fast_forward(61_000), id="idle"),
        pytest.param(lambda console: console.page.evaluate(HIDE_TAB), id="hidden_tab"),
    ],
)
def test_camera_stops_when_unused(live_console, end_use):
    assert live_console.get_track_states() == ["live"]
    end_use(live_console)
    assert live_console.get_track_states() == ["ended"]


def test_denied_camera_is_explained(console, server):
    console.page.context.clear_permissions()
    console.page.context.grant_permissions([])
    console.sign_in(server)
    console.click_button("Start camera")
    expect(console.page.locator(".camera")).to_contain_text("Access to the camera was denied")


def test_plain_http_is_explained_and_files_still_work(console, server, alice):
    console.sign_in(server, base_url=f"http://console.test:{server.port}/")
    console.click_button("Capture")
    console.expect_result("The camera is unavailable", "HTTPS")
    console.enroll_files("alice", alice[0])
    console.expect_result("Enrolled")
