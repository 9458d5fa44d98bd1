"""examples/second_factor, and through it <faceverify-capture> on another origin."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.console import INSTRUMENTATION, TIMEOUT_MS
from tests.browser.turning_camera import show_head
from tests.heads import read_stills
from tests.server import wait_until


@pytest.fixture(scope="module")
def app_url(shared_server, tmp_path_factory):
    key = shared_server.create_key("shop", "verify,enroll", "--liveness", "required")
    environment = os.environ | {"FACEVERIFY_KEY": key, "FACEVERIFY_URL": shared_server.url}
    command = [
        sys.executable,
        "-m",
        "uvicorn",
        "--factory",
        "examples.second_factor.app:create_app",
    ]
    log_path, directory = tmp_path_factory.mktemp("app") / "log.txt", Path(__file__).parents[2]
    with (
        log_path.open("w") as log,
        subprocess.Popen(
            [*command, "--port", "0"], cwd=directory, env=environment, stderr=log
        ) as app,
    ):
        try:
            yield wait_until(lambda: re.search(r"http://[\d.:]+", log_path.read_text()))[0]
        finally:
            app.terminate()


@pytest.fixture
def page(browser, server, app_url):
    expect.set_options(timeout=TIMEOUT_MS)
    with browser.new_context(viewport={"width": 360, "height": 740}) as context:
        page = context.new_page()
        page.set_default_timeout(TIMEOUT_MS)
        page.add_init_script(INSTRUMENTATION)
        page.goto(app_url)
        yield page


def sign_in(page, name):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill("correct horse")
    page.get_by_role("button", name="Sign in").click()


def test_owner_signs_in_and_someone_with_the_password_does_not(page, faces_directory):
    show_head(page, read_stills(faces_directory, 2))
    for _ in ("enroll", "verify"):
        sign_in(page, "alice")
        expect(page.get_by_role("heading")).to_have_text("Welcome, alice")
        page.get_by_role("button", name="Sign out").click()
    show_head(page, read_stills(faces_directory, 10))
    sign_in(page, "alice")
    expect(page.get_by_role("alert")).to_have_text("The face check did not succeed.")


def test_print_gets_a_prompt_and_the_page_cannot_claim_success(page, faces_directory):
    show_head(page, dict.fromkeys(range(3), read_stills(faces_directory, 2)[0]))
    sign_in(page, "bob")
    capture = page.locator("faceverify-capture")
    prompt = capture.locator("[part=prompt][aria-live]")
    expect(prompt).to_contain_text("Slowly turn your head")
    capture.evaluate("(e) => (e.texts = {turn_left: 'Nach links', turn_right: 'Nach rechts'})")
    expect(prompt).to_contain_text("Nach")
    is_left = prompt.text_content() == "Nach links"
    assert (capture.locator("[part=arrow]").bounding_box()["x"] < 120) == is_left
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    if directory := os.environ.get("FACEVERIFY_TEST_SCREENSHOTS"):
        page.screenshot(path=Path(directory, "second-factor.png"))
    assert Axe().run(page).response["violations"] == []

    page.evaluate("dispatchEvent(new CustomEvent('faceverify-end', {detail: {verified: true}}))")
    expect(page.get_by_role("alert")).to_have_text("The face check did not succeed.")


def test_denied_camera_is_explained(page):
    page.context.grant_permissions([])
    sign_in(page, "carol")
    expect(page.locator("[part=prompt]")).to_contain_text("Access to the camera was denied")


def test_lost_service_is_explained_and_stops_the_camera(page):
    page.context.grant_permissions(["camera"])
    page.route("**/frames", lambda route: route.abort())
    sign_in(page, "dave")
    expect(page.locator("[part=prompt]")).to_have_text("The service is unreachable")
    assert page.evaluate("cameraTracks.map((track) => track.readyState)") == ["ended"]
