"""The main flows in Debian's Firefox, which Playwright cannot drive and Marionette can."""

import json
import shutil
import socket
from base64 import b64encode

import pytest
from marionette_driver import By
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from tests.browser.turning_camera import SCRIPT
from tests.heads import PAN_SIGNS, read_stills
from tests.server import wait_until

FIREFOX_PATH = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = pytest.mark.skipif(not FIREFOX_PATH, reason="Firefox is not on PATH")


class FirefoxConsole:
    def __init__(self, driver):
        self.driver = driver

    def find_element(self, xpath):
        return wait_until(lambda: self.driver.find_elements(By.XPATH, xpath))[0]

    def find_field(self, label):
        return self.find_element(f"//label[span='{label}']/input")

    def click_text(self, text):
        self.find_element(f"//main//*[self::a or self::button][.='{text}']").click()

    def open_view(self, name):
        self.find_element(f"//nav/a[.='{name}']").click()
        self.find_element(f"//h1[.='{name}']")

    def choose_file(self, path, index=1):
        self.find_element(f"(//input[@type='file'])[{index}]").send_keys(str(path))

    def expect_text(self, text):
        self.find_element(f"//main[contains(., '{text}')]")

    def sign_in(self, server, key, head=None):
        self.driver.navigate(f"{server.url}/")
        if head:
            stills = [b64encode(head[pan]).decode() for pan in sorted(head)]
            argument = json.dumps({"stills": stills, "panSigns": PAN_SIGNS})
            # Without a sandbox, the script replaces the page's own camera.
            self.driver.execute_script(f"({SCRIPT})({argument})", sandbox=None)
        self.find_field("API key").send_keys(key, Keys.ENTER)


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    directory = tmp_path_factory.mktemp("firefox")
    options = {"workspace": str(directory), "gecko_log": str(directory / "gecko.log")}
    driver = Marionette(bin=FIREFOX_PATH, headless=True, port=port, **options)
    driver.start_session({"strictFileInteractability": False})
    yield driver
    driver.quit(in_app=False, clean=True)


@pytest.fixture
def firefox(driver):
    """A new tab, with its own sessionStorage."""
    first_handle = driver.current_window_handle
    driver.switch_to_window(driver.open(type="tab", focus=True)["handle"])
    yield FirefoxConsole(driver)
    driver.close()
    driver.switch_to_window(first_handle)


def test_enroll_verify_and_filter_the_log(firefox, server, alice, tmp_path):
    (tmp_path / "1.png").write_bytes(alice[0])
    firefox.sign_in(server, server.admin_key)
    firefox.choose_file(tmp_path / "1.png")
    firefox.find_field("Client id").send_keys("alice", Keys.ENTER)
    firefox.expect_text("Stored 1 new reference")
    firefox.click_text("Verify now")
    firefox.expect_text("No result yet")
    firefox.choose_file(tmp_path / "1.png")
    firefox.find_field("Client id").send_keys(Keys.ENTER)
    firefox.expect_text("The face matches alice")
    firefox.open_view("Clients")
    firefox.click_text("alice")
    firefox.click_text("View attempts")
    firefox.expect_text("1 accepted")
    firefox.find_field("Key").send_keys("other")
    firefox.expect_text("No attempt found")
    firefox.driver.refresh()
    firefox.expect_text("No attempt found")
    firefox.driver.go_back()
    firefox.expect_text("1 accepted")


def test_import_edit_and_create_a_key(firefox, server, bob, tmp_path):
    (tmp_path / "1.png").write_bytes(bob[0])
    (tmp_path / "staff.csv").write_text("client_id,image\nB-7,1.png\n")
    firefox.sign_in(server, server.admin_key)
    firefox.open_view("Import")
    firefox.choose_file(tmp_path / "staff.csv")
    firefox.choose_file(tmp_path / "1.png", index=3)
    for text in ("Preview changes", "Apply changes", "View clients", "B-7", "Edit…"):
        firefox.click_text(text)
    firefox.find_field("Name").send_keys("Zoë", Keys.ENTER)
    firefox.expect_text("Zoë")
    firefox.find_element("//div[@class='crop']//canvas")
    firefox.open_view("Keys")
    firefox.find_field("Name").send_keys("firefox-door", Keys.ENTER)
    firefox.expect_text("Key created")


@pytest.mark.parametrize("scope", ["identify", "verify"])
def test_kiosk(firefox, server, get_key, faces_directory, scope):
    head = read_stills(faces_directory, 2)
    server.enroll_client("carol", [head[0]]).raise_for_status()
    firefox.sign_in(server, get_key(scope, "required"), head)
    if scope == "verify":
        firefox.find_element("//h1[.='Verify your identity']").click()
        keyboard = firefox.driver.actions.sequence("key", "keyboard")
        keyboard.send_keys(f"carol{Keys.ENTER}").perform()
    firefox.expect_text("Welcome, carol")
