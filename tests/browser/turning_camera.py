"""A camera in which a person of Pointing'04 follows a session's prompts."""

import json
from base64 import b64encode

from tests.heads import PAN_SIGNS

# The head moves by one still for each response, so a slow machine changes nothing.
SCRIPT = """({ stills, panSigns }) => {
  const isInstalled = "headStills" in window;
  window.headStills = stills.map((text) => Uint8Array.fromBase64(text));
  window.headIndex = (stills.length - 1) / 2;
  if (isInstalled || !navigator.mediaDevices) return;
  const canvas = Object.assign(document.createElement("canvas"), { width: 384, height: 288 });
  const context = canvas.getContext("2d");
  const drawHead = async () =>
    context.drawImage(await createImageBitmap(new Blob([headStills[headIndex]])), 0, 0);
  setInterval(drawHead, 100);
  navigator.mediaDevices.getUserMedia = async () => {
    await drawHead();
    const stream = canvas.captureStream();
    window.cameraTracks?.push(...stream.getTracks());
    return stream;
  };
  const sendRequest = fetch;
  window.fetch = async (url, options) => {
    const response = await sendRequest(url, options);
    if (!String(url).endsWith("/frames") || !response.ok) return response;
    const { prompt } = await response.clone().json();
    const middle = (headStills.length - 1) / 2;
    const step = Math.sign(middle * (1 + panSigns[prompt]) - headIndex);
    // At the end of a turn the head sways back, in case the video dropped a frame.
    headIndex = prompt ? headIndex + (step || -panSigns[prompt]) : middle;
    await drawHead();
    await new Promise((resolve) => setTimeout(resolve, 100));
    return response;
  };
}"""


def show_head(page, head, *, wrong_direction=False):
    """Replace the camera of `page`, now and after each navigation, with the stills of `head`."""
    stills = [b64encode(head[pan]).decode() for pan in sorted(head, reverse=wrong_direction)]
    argument = {"stills": stills, "panSigns": PAN_SIGNS}
    page.add_init_script(f"({SCRIPT})({json.dumps(argument)})")
    page.evaluate(SCRIPT, argument)
