"""The console in a browser tab, driven as a user would drive it."""

from urllib.parse import urlsplit

from playwright.sync_api import expect

TIMEOUT_MS = 60_000
# Records the camera tracks, whose state the DOM does not show.
INSTRUMENTATION = """{
  window.cameraTracks = [];
  const getUserMedia = navigator.mediaDevices?.getUserMedia.bind(navigator.mediaDevices);
  if (getUserMedia) navigator.mediaDevices.getUserMedia = async (constraints) => {
    const stream = await getUserMedia(constraints);
    cameraTracks.push(...stream.getTracks());
    return stream;
  };
}"""


class Console:
    """`faults` lists script errors, CSP violations, foreign requests and keys in URLs."""

    def __init__(self, page):
        expect.set_options(timeout=TIMEOUT_MS)
        page.set_default_timeout(TIMEOUT_MS)
        self.page = page
        self.faults = []
        self.request_urls = []
        self.notice = page.locator(".output .notice")
        self.guidance = page.locator(".guidance")
        self.dialog = page.get_by_role("dialog")
        self.rows = page.locator("tbody tr")
        self._base_url = self._key = None
        page.add_init_script(INSTRUMENTATION)
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("console", self._check_message)
        page.on("request", self._check_request)

    def open_page(self, base_url):
        self._base_url = base_url
        self.page.goto(base_url)

    def submit_key(self, key):
        self._key = key.strip()
        self.page.get_by_label("API key").fill(key)
        self.click_button("Sign in")

    def sign_in(self, server, key=None, base_url=None):
        self.open_page(base_url or f"{server.url}/")
        self.submit_key(key or server.admin_key)
        expect(self.page.locator(".shell, .kiosk")).to_be_visible()

    def open_view(self, name):
        self.page.get_by_role("navigation").get_by_role("link", name=name).click()
        expect(self.page.get_by_role("heading", level=1)).to_have_text(name)

    def get_button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def hold_requests(self, pattern):
        """Return a list that collects the routes of matching requests, which stay pending."""
        held_routes = []
        self.page.route(pattern, lambda route: held_routes.append(route))
        return held_routes

    def click_button(self, name):
        self.get_button(name).click()

    def click_link(self, name):
        self.page.get_by_role("link", name=name, exact=True).first.click()

    def choose_files(self, *images, index=0):
        """Choose `images` with the view's file button at `index`."""
        with self.page.expect_file_chooser() as chooser:
            self.page.get_by_role("button", name="Choose file").nth(index).click()
        chooser.value.set_files(
            [
                {"name": f"{number}.png", "mimeType": "image/png", "buffer": image}
                for number, image in enumerate(images, 1)
            ]
        )

    def choose_paths(self, button_name, *paths):
        with self.page.expect_file_chooser() as chooser:
            self.click_button(button_name)
        chooser.value.set_files(paths)

    def download_file(self, button_name):
        with self.page.expect_download() as download:
            self.click_button(button_name)
        return download.value.path()

    def submit_id(self, client_id, button_name):
        self.page.get_by_role("textbox").fill(client_id)
        self.click_button(button_name)

    def enroll_files(self, client_id, *images):
        self.choose_files(*images)
        self.submit_id(client_id, "Enroll")

    def expect_result(self, title, detail=None):
        expect(self.notice.locator(".notice-title")).to_have_text(title)
        if detail:
            expect(self.notice).to_contain_text(detail)

    def get_track_states(self):
        return self.page.evaluate("cameraTracks.map((track) => track.readyState)")

    def _check_message(self, message):
        if "Content Security Policy" in message.text:
            self.faults.append(message.text)

    def _check_request(self, request):
        self.request_urls.append(request.url)
        if urlsplit(request.url).scheme in {"data", "blob"}:  # Icons in date fields; downloads.
            return
        if not request.url.startswith(self._base_url) or (self._key and self._key in request.url):
            self.faults.append(request.url)
