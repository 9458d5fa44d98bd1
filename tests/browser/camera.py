"""The video file that Chromium plays as its camera."""

import io

from PIL import Image, ImageEnhance

from tests.browser.turning_camera import show_head

FRAME_SIZE = (640, 480)
BACKGROUND_LEVEL = 60


def compose_frame(*faces, scale=3, offset=0, brightness=1):
    """Return a gray frame with the encoded `faces` side by side, `offset` pixels off center."""
    frame = Image.new("L", FRAME_SIZE, BACKGROUND_LEVEL)
    for index, encoded_face in enumerate(faces):
        face = Image.open(io.BytesIO(encoded_face))
        face = face.resize((round(face.width * scale), round(face.height * scale)))
        center = frame.width * (2 * index + 1) // (2 * len(faces)) + offset
        frame.paste(face, (center - face.width // 2, (frame.height - face.height) // 2))
    return ImageEnhance.Brightness(frame).enhance(brightness)


def show_still(page, *faces, **options):
    """Show `faces`, which never turn, in a camera that may already be running."""
    buffer = io.BytesIO()
    compose_frame(*faces, **options).resize((384, 288)).save(buffer, "PNG")
    show_head(page, dict.fromkeys(range(3), buffer.getvalue()))


class FakeCamera:
    """Chromium opens the file whenever a page starts the camera."""

    def __init__(self, path):
        self.path = path

    def show_faces(self, *faces, **options):
        frame = compose_frame(*faces, **options)
        header = f"YUV4MPEG2 W{frame.width} H{frame.height} F5:1 Ip A1:1 C420jpeg\nFRAME\n"
        # Video luma runs from 16 to 235.
        luma = frame.point(lambda level: 16 + level * 219 // 255).tobytes()
        temporary_path = self.path.with_suffix(".tmp")
        temporary_path.write_bytes(header.encode() + luma + b"\x80" * (len(luma) // 2))
        temporary_path.replace(self.path)
