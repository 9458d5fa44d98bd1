"""Runs axe on every view and state, in light and dark, and checks that each fits the viewport.

With FACEVERIFY_TEST_SCREENSHOTS set to a directory, it also saves a screenshot of each.
"""

import os
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.camera import show_still

VIEWPORTS = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 360, "height": 740}}
# WCAG 2.2 AA, whose target-size rule is off by default, and axe's best practices.
AXE_OPTIONS = {"resultTypes": ["violations"], "rules": {"target-size": {"enabled": True}}}
HAS_HIDDEN_COLUMNS = "(regions) => regions.some((e) => e.scrollWidth > e.clientWidth)"


@pytest.fixture(params=VIEWPORTS)
def audit_state(request, console):
    page = console.page
    page.set_viewport_size(VIEWPORTS[request.param])

    def audit_state(state_name):
        expect(page.locator(".loader > .loading, [aria-busy]")).to_have_count(0)
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            name = f"{request.param}-{state_name}-{scheme}"
            if directory := os.environ.get("FACEVERIFY_TEST_SCREENSHOTS"):
                page.screenshot(path=Path(directory, f"{name}.png"), full_page=True)
            for violation in Axe().run(page, options=AXE_OPTIONS).response["violations"]:
                nodes = [(node["html"], node["failureSummary"]) for node in violation["nodes"]]
                console.faults.append(f"{name}: {violation['id']}: {nodes}")
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            console.faults.append(f"{state_name} is wider than the viewport")
        if page.locator(".table-region").evaluate_all(HAS_HIDDEN_COLUMNS):
            console.faults.append(f"{state_name} has a table that is wider than its region")

    return audit_state


def test_sign_in_and_empty_views(console, server, audit_state):
    console.open_page(f"{server.url}/")
    console.submit_key("wrong")
    console.expect_result("The key was not accepted")
    audit_state("sign-in")
    console.sign_in(server)
    for name in ("Enroll", "Verify", "Identify", "Compare", "Clients", "Model"):
        console.open_view(name)
        audit_state(name.lower())
    for summary in console.page.locator("summary").all():
        summary.click()
    audit_state("model-details")


def test_results(console, enrolled_server, audit_state, camera, alice, bob):
    camera.show_faces(alice[0])
    enrolled_server.enroll_client("bob", bob[:1]).raise_for_status()
    console.sign_in(enrolled_server)
    console.click_button("Capture")
    expect(console.page.get_by_role("img", name="Camera frame")).to_be_visible()
    console.enroll_files("carol", alice[1])
    console.expect_result("This face is already enrolled")
    audit_state("enroll-duplicate")
    console.submit_id("alice", "Enroll")
    expect(console.dialog).to_be_visible()
    audit_state("enroll-dialog")
    console.click_button("Add references")
    console.click_link("Verify now")
    console.click_button("Verify without head turns")
    console.expect_result("Verified")
    audit_state("verify-result")
    console.choose_files(bob[0])
    console.click_button("Verify")
    console.expect_result("Not verified")
    audit_state("verify-rejected")
    console.open_view("Identify")
    console.choose_files(alice[2])
    console.click_button("Identify")
    console.expect_result("Identified")
    audit_state("identify-result")
    console.open_view("Compare")
    console.choose_files(bob[0])
    console.click_button("Compare")
    console.expect_result("No match")
    audit_state("compare-result")


def test_management_views(console, locked_server, audit_state, bob):
    locked_server.enroll_client("W" * 128, bob[:1]).raise_for_status()
    locked_server.verify_claim("W" * 128, bob[1]).raise_for_status()
    fields = {"display_name": "Alice Liddell", "groups": ["north", "IT"], "metadata": {"Desk": "7"}}
    locked_server.client.patch("/v1/clients/alice", json=fields).raise_for_status()
    console.sign_in(locked_server)
    console.open_view("Clients")
    audit_state("clients-list")
    console.click_link("alice")
    expect(console.get_button("Unlock")).to_be_visible()
    expect(console.page.locator(".crop canvas")).to_have_count(2)
    audit_state("client")
    console.click_button("Edit…")
    audit_state("client-editor")
    console.click_button("Cancel")
    console.click_link("View attempts")
    expect(console.page.locator(".plot")).to_be_visible()
    audit_state("attempts")


def test_keys_and_import(request, console, server, audit_state, tmp_path, alice):
    name = f"door-{request.node.callspec.id}"
    console.sign_in(server)
    console.open_view("Keys")
    console.page.get_by_role("textbox", name="Name").fill(name)
    console.click_button("Create key")
    console.expect_result("Key created")
    audit_state("keys")
    (tmp_path / "1.png").write_bytes(alice[0])
    (tmp_path / "staff.csv").write_text(f"Client ID,Image,Desk\n{name},1.png,7\nbob,2.png,8")
    console.open_view("Clients")
    console.click_link("Import a spreadsheet")
    console.choose_paths("Choose spreadsheet", tmp_path / "staff.csv")
    console.choose_paths("Choose images", tmp_path / "1.png")
    console.click_button("Preview changes")
    console.expect_result("Preview")
    audit_state("import")


def test_kiosk(console, enrolled_server, get_key, audit_state, alice):
    show_still(console.page)
    console.sign_in(enrolled_server, get_key("verify,identify", "off"))
    expect(console.guidance).to_have_text("Step up to the camera")
    audit_state("kiosk")
    # The result must outlast the audit, so its timer is not scheduled.
    console.page.evaluate(
        """() => {
          const schedule = setTimeout;
          window.setTimeout = (callback, delay) => delay === 5_000 || schedule(callback, delay);
        }"""
    )
    show_still(console.page, alice[0])
    console.expect_result("Welcome, alice")
    audit_state("kiosk-result")
