"""The lists of clients and attempts: filters, paging and the URL."""

import csv
import sqlite3
import uuid
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

from playwright.sync_api import expect

from tests.browser.console import Console
from tests.server import start_server


def test_clients_are_paged_and_searched(console, server, alice):
    page, client_ids = console.page, [f"B-{number:03}" for number in range(53)]
    for client_id in client_ids:
        server.enroll_client(client_id, alice[:1], force=True).raise_for_status()
    shown_ids, summary = console.rows.get_by_role("link"), page.locator(".pager [role=status]")
    console.sign_in(server)
    console.open_view("Clients")
    expect(shown_ids).to_have_text(client_ids[:50])
    expect(summary).to_have_text("1–50 of 53 clients")
    console.get_button("Next").last.click()
    expect(shown_ids).to_have_text(client_ids[50:])
    page.reload()
    expect(summary).to_have_text("51–53 of 53 clients")
    expect(console.get_button("Next").first).to_be_disabled()
    console.get_button("Previous").first.click()
    expect(shown_ids).to_have_text(client_ids[:50])
    page.go_back()
    expect(shown_ids).to_have_text(client_ids[50:])

    console.hold_requests("**/v1/clients?*")
    page.get_by_role("searchbox").press_sequentially("B-01")
    expect(summary).to_have_text("Loading…")
    page.unroute("**/v1/clients?*")
    expect(shown_ids).to_have_text(client_ids[10:20])
    expect(summary).to_have_text("1–10 of 10 clients")
    console.click_link("B-012")
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("B-01")
    expect(shown_ids).to_have_text(client_ids[10:20])
    page.get_by_role("searchbox").fill("%")
    expect(page.get_by_text("No client found")).to_be_visible()


def test_attempts_are_filtered_and_plotted(console, locked_server, alice):
    page = console.page
    locked_server.client.post("/v1/clients/alice/unlock").raise_for_status()
    locked_server.verify_claim("alice", alice[0]).raise_for_status()
    console.sign_in(locked_server)
    page.goto(f"{locked_server.url}/#attempts?id=bob")
    page.get_by_role("textbox", name="Client").fill("alice")
    page.get_by_role("combobox", name="Action").select_option("verify")
    page.reload()
    expect(console.rows).to_have_count(6)
    for tone, expected_count, is_above in [("success", 1, True), ("failure", 5, False)]:
        marks = page.locator(f".mark.{tone}")
        expect(marks).to_have_count(expected_count)
        circle, threshold = (marks.first.locator(tag).last for tag in ("circle", "line"))
        assert (circle.bounding_box()["y"] < threshold.bounding_box()["y"]) == is_above
    page.get_by_role("combobox", name="Outcome").select_option("rejected")
    expect(console.rows).to_have_count(5)
    page.go_back()
    expect(console.rows).to_have_count(6)
    console.open_view("Attempts")
    expect(page.get_by_role("textbox", name="Client")).to_be_empty()


def read_column(path, name):
    with path.open(encoding="utf-8-sig") as file:
        return [row[name] for row in csv.DictReader(file)]


def test_lists_filter_by_name_and_group(console, locked_server, bob):
    page, fields = console.page, {"display_name": "José Núñez", "groups": ["north"]}
    locked_server.enroll_client("bob", bob[:1]).raise_for_status()
    locked_server.client.patch("/v1/clients/bob", json=fields).raise_for_status()
    for _ in range(101):
        locked_server.verify_claim("bob", bob[0]).raise_for_status()
    console.sign_in(locked_server)
    console.open_view("Clients")
    page.get_by_role("combobox", name="Group").select_option("north")
    page.reload()
    expect(console.rows).to_have_text(["bobEnabledJosé Núñeznorth 1"])
    assert read_column(console.download_file("Download CSV"), "client_id") == ["bob"]

    console.open_view("Attempts")
    page.get_by_role("textbox", name="Client").fill("nunez")
    page.get_by_role("combobox", name="Action").select_option("verify")
    expect(page.locator(".pager [role=status]")).to_have_text("1–100 of 101 attempts")
    expect(console.rows.first).to_contain_text("José Núñez")
    assert read_column(console.download_file("Download CSV"), "client_id") == ["bob"] * 101
    page.get_by_role("textbox", name="Client").fill("lic")
    expect(console.rows).to_have_count(5)
    page.get_by_role("combobox", name="Group").select_option("north")
    expect(page.get_by_text("No attempt found")).to_be_visible()


def test_clients_filter_shows_who_is_locked(console, locked_server, bob):
    locked_server.enroll_client("bob", bob[:1]).raise_for_status()
    console.sign_in(locked_server)
    console.page.goto(f"{locked_server.url}/#clients?status=locked")
    expect(console.rows.get_by_role("link")).to_have_text(["alice"])


def test_invalid_time_range_is_explained(console, server):
    page, alert = console.page, console.page.get_by_role("alert")
    console.sign_in(server)
    console.open_view("Attempts")
    page.get_by_label("Until time").fill("10:00")
    expect(alert).to_contain_text("Until needs a complete date.")
    page.get_by_label("Until date").fill("2026-05-01")
    page.get_by_label("Since date").press_sequentially("02")
    expect(alert).to_contain_text("Since needs a complete date.")
    page.get_by_label("Since date").fill("2026-05-02")
    expect(alert).to_contain_text("Since is later than Until.")


def move_attempts(server, times):
    """Give the log's attempts the `times`, which are the first six bytes of their ids."""
    path = Path(server.environment["FACEVERIFY_DATA_DIR"], "faceverify.db")
    with closing(sqlite3.connect(path)) as connection, connection:
        rows = connection.execute("SELECT attempt_id FROM attempts").fetchall()
        for (old_id,), time in zip(rows, times, strict=True):
            new_id = int(time.timestamp() * 1000).to_bytes(6) + uuid.uuid7().bytes[6:]
            query = "UPDATE attempts SET attempt_id = ? WHERE attempt_id = ?"
            connection.execute(query, (new_id, old_id))


def test_log_spans_a_daylight_saving_change(browser, tmp_path, alice):
    # In London, 25 October 2026 lasted 25 hours from 23:00 UTC, and 01:30 occurred twice.
    start = datetime.fromisoformat("2026-10-24T23:00Z")
    times = [start + timedelta(hours=hours) for hours in (-0.1, 0, 1.5, 2.5, 24.9, 25)]
    options = {"timezone_id": "Europe/London", "locale": "en-GB"}
    with start_server(tmp_path) as server, browser.new_context(**options) as context:
        server.enroll_client("alice", alice[:1]).raise_for_status()
        for _ in times[1:]:
            server.verify_claim("alice", alice[0]).raise_for_status()
        move_attempts(server, times)
        console = Console(context.new_page())
        page, shown_times = console.page, console.page.locator("td.time")
        console.sign_in(server)
        console.open_view("Attempts")
        for name in ("Since date", "Until date"):
            page.get_by_label(name).fill("2026-10-25")
        expected_times = ["23:54:00 GMT", "01:30:00 GMT", "01:30:00 BST", "00:00:00 BST"]
        expect(shown_times).to_have_text([f"25 Oct 2026, {time}" for time in expected_times])
        for name in ("Since time", "Until time"):
            page.get_by_label(name).fill("01:30")
        expect(shown_times).to_have_text([f"25 Oct 2026, {time}" for time in expected_times[1:3]])
    assert console.faults == []
