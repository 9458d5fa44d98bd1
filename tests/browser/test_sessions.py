"""The console's enroll and verify views, with head turns."""

from playwright.sync_api import expect

from tests.browser.turning_camera import show_head
from tests.heads import read_stills


def test_enroll_and_verify_with_head_turns(console, server, faces_directory):
    console.sign_in(server)
    head = read_stills(faces_directory, 2)
    show_head(console.page, head)
    console.submit_id("alice", "Enroll")
    console.expect_result("Enrolled", "Stored 3 new references. The total is 3.")
    assert len(server.client.get("/v1/clients/alice").json()["images"]) == 3
    console.click_link("Verify now")
    console.click_button("Verify")
    console.expect_result("Verified", "Similarity")
    show_head(console.page, read_stills(faces_directory, 10))
    console.click_button("Verify")
    console.expect_result("Not verified")
    show_head(console.page, head, wrong_direction=True)
    console.click_button("Verify")
    console.expect_result("The head turns were not recognized")
    assert set(console.get_track_states()) == {"ended"}


def test_cancelled_session_stops_the_camera(console, enrolled_server, camera):
    camera.show_faces()
    console.sign_in(enrolled_server)
    console.open_view("Verify")
    console.submit_id("alice", "Verify")
    expect(console.dialog.locator("[part=hint]")).to_have_text("Show one face to the camera")
    console.click_button("Cancel")
    expect(console.page.locator("faceverify-capture")).to_have_count(0)
    assert console.get_track_states() == ["ended"]
    expect(console.notice).to_have_count(0)
