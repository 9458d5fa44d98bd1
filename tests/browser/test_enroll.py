import pytest
from playwright.sync_api import expect

DROP_FILES = """(element, images) => {
  const dataTransfer = new DataTransfer();
  for (const image of images) dataTransfer.items.add(new File([new Uint8Array(image)], "a.png"));
  element.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def count_references(server, client_id):
    return len(server.client.get(f"/v1/clients/{client_id}").json().get("images", []))


def test_first_minute_from_the_camera(console, server, camera, alice, bob):
    console.sign_in(server)
    current_step = console.page.locator(".first-run [aria-current]")
    expect(current_step).to_have_text("Enroll yourself")
    for count, image in enumerate(alice[:3], 1):
        if count > 1:
            console.click_button("Stop camera")
        camera.show_faces(image)
        console.click_button("Capture")
        expect(console.page.get_by_role("img", name="Camera frame")).to_have_count(count)
    console.submit_id("alice ", "Enroll")
    console.expect_result("Enrolled", "alice: Stored 3 new references. The total is 3.")
    assert count_references(server, "alice") == 3
    assert console.get_track_states() == ["ended"] * 3

    camera.show_faces(alice[3], scale=2.6, offset=40)
    console.click_link("Verify now")
    expect(current_step).to_have_text("Verify")
    console.click_button("Verify without head turns")
    console.expect_result("Verified", "The face matches alice.")

    console.click_button("Stop camera")
    camera.show_faces(bob[0])
    console.click_button("Verify without head turns")
    console.expect_result("Not verified")
    for advice in ("Add references from this camera", "faceverify switch-model sface"):
        expect(console.page.locator(".advice")).to_contain_text(advice)
    console.page.reload()
    expect(console.get_button("Verify")).to_be_visible()
    expect(current_step).to_have_count(0)


def test_dropped_files_are_enrolled(console, server, alice):
    console.sign_in(server)
    console.page.locator(".source").evaluate(DROP_FILES, [list(image) for image in alice[:3]])
    console.page.get_by_role("button", name="Remove a.png").last.click()
    console.submit_id("alice", "Enroll")
    console.expect_result("Enrolled", "2 new references")
    assert count_references(server, "alice") == 2


def test_invalid_input_is_explained_and_keeps_the_images(console, server, alice):
    console.sign_in(server)
    console.choose_files(*[alice[0]] * 11)
    console.expect_result("Too many images", "up to 10")
    console.choose_files(alice[0], b"not an image")
    expect(console.page.locator(".image-error")).to_contain_text("It is damaged")
    for client_id in ("..", "a/images/b"):
        console.submit_id(client_id, "Enroll")
        console.expect_result("Invalid id", client_id)
    console.submit_id("alice", "Enroll")
    console.expect_result("The file is not a readable image", "2.png")
    console.click_button("Remove 2.png")
    console.click_button("Enroll")
    console.expect_result("Enrolled")


@pytest.mark.parametrize(
    ("choice", "expected_count"), [("Cancel", 2), ("Add references", 3), ("Replace references", 1)]
)
def test_existing_id_needs_a_choice(console, enrolled_server, alice, choice, expected_count):
    console.sign_in(enrolled_server)
    console.enroll_files("alice", alice[2])
    expect(console.dialog).to_contain_text("alice is already enrolled")
    expect(console.get_button("Cancel")).to_be_focused()
    console.click_button(choice)
    expect(console.page.get_by_text("Enrolling…")).to_have_count(0)
    assert count_references(enrolled_server, "alice") == expected_count


def test_result_says_what_was_stored(console, server, alice):
    console.sign_in(server)
    console.enroll_files("alice", *[alice[0]] * 3)
    console.expect_result(
        "Enrolled", "Stored 1 new reference. Skipped 2 duplicate images. The total is 1."
    )
    console.enroll_files("alice", *alice[:3])
    console.click_button("Add references")
    console.expect_result(
        "Enrolled", "Stored 2 new references. Skipped 1 duplicate image. The total is 3."
    )
    console.enroll_files("alice", alice[3])
    console.click_button("Replace references")
    console.expect_result(
        "Enrolled", "Stored 1 new reference. Removed 3 old references. The total is 1."
    )
    assert count_references(server, "alice") == 1


def test_chosen_files_are_never_lost(console, server, camera, alice):
    page, thumbnails = console.page, console.page.locator(".references li")
    camera.show_faces()
    console.sign_in(server)
    console.click_button("Capture")
    console.choose_files(alice[0])
    expect(thumbnails).to_have_count(1)
    page.get_by_label("Client id").fill("alice")
    console.open_view("Model")
    page.go_back()
    expect(page.get_by_label("Client id")).to_have_value("alice")
    held_routes = console.hold_requests("**/enroll*")
    with page.expect_request("**/enroll*"):
        console.click_button("Enroll")
    console.choose_files(*alice[1:3])
    expect(thumbnails).to_have_count(3)
    held_routes[0].continue_()
    console.expect_result("Enrolled", "1 new reference")
    expect(thumbnails).to_have_count(2)


def test_failure_is_shown_after_leaving_the_view(console, enrolled_server, alice):
    console.sign_in(enrolled_server)
    held_routes = console.hold_requests("**/enroll*")
    with console.page.expect_request("**/enroll*"):
        console.enroll_files("twin", alice[0])
    console.open_view("Model")
    held_routes[0].continue_()
    expect(console.page.get_by_role("log")).to_contain_text("This face is already enrolled")
    console.click_link("Back to Enroll")
    expect(console.page.get_by_role("log")).to_be_empty()
    expect(console.get_button("Enroll anyway…")).to_be_visible()


def test_key_without_manage_cannot_change_a_client(console, enrolled_server, get_key, alice):
    console.sign_in(enrolled_server, get_key("enroll"))
    console.enroll_files("alice", alice[2])
    console.expect_result("This key may not do that", "choose another")
    console.submit_id("alice-2", "Enroll")
    console.expect_result("This face is already enrolled")
    expect(console.notice.get_by_role("button")).to_have_count(0)
    assert count_references(enrolled_server, "alice") == 2


def test_duplicate_face_is_forced_only_after_a_confirmation(console, enrolled_server, alice):
    console.sign_in(enrolled_server)
    console.enroll_files("twin", alice[0])
    console.expect_result("This face is already enrolled", "It belongs to another client.")
    console.click_button("Enroll anyway…")
    console.page.keyboard.press("Escape")
    expect(console.dialog).to_have_count(0)
    assert count_references(enrolled_server, "twin") == 0
    console.click_button("Enroll anyway…")
    console.click_button("Override the check")
    console.expect_result("Enrolled")
    assert count_references(enrolled_server, "twin") == 1


def test_face_mismatch_can_be_corrected(console, server, alice, orl_faces):
    def get_similarity(image):
        files = {"source_image": alice[0], "target_image": image}
        return server.client.post("/v1/compare", files=files).json().get("similarity", 1)

    # Only a clear case is a mismatch, so take the least similar person.
    images = [*alice[:2], min((faces[0] for faces in orl_faces.values()), key=get_similarity)]
    console.sign_in(server)
    console.enroll_files("alice", *images)
    console.expect_result("The images show different people", "(3.png)")
    expect(console.notice).not_to_contain_text("images[")
    badges = console.page.locator(".references .badge:visible")
    expect(badges).to_have_text(["Good", "Good", "Different person"])
    console.click_button("Remove 3.png")
    expect(console.get_button("Enroll anyway…")).to_have_count(0)
    console.click_button("Enroll")
    console.expect_result("Enrolled", "2 new references")


def test_keyboard_alone_enrolls_and_verifies(console, server, camera, alice):
    keyboard = console.page.keyboard

    def focus_with_tab(locator):
        expect(locator).to_be_visible()
        for _ in range(12):
            keyboard.press("Tab")
            if locator.evaluate("(element) => element === document.activeElement"):
                return
        pytest.fail(f"{locator} is not within 10 tab stops")

    camera.show_faces(alice[0])
    console.open_page(f"{server.url}/")
    expect(console.page.get_by_label("API key")).to_be_focused()
    keyboard.type(f"{server.admin_key}\n")
    focus_with_tab(console.get_button("Capture"))
    keyboard.press("Enter")
    expect(console.page.get_by_role("img", name="Camera frame")).to_be_visible()
    focus_with_tab(console.page.get_by_label("Client id"))
    keyboard.type("alice\n")
    focus_with_tab(console.page.get_by_role("link", name="Verify now"))
    keyboard.press("Enter")
    focus_with_tab(console.get_button("Verify without head turns"))
    keyboard.press("Enter")
    console.expect_result("Verified")
