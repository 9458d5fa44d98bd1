"""/docs: Swagger UI, from an installed package, with relative URLs and no inline script."""

from importlib.resources import files
from pathlib import Path

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse, HTMLResponse

PAGE = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>faceverify API</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="docs/swagger-ui.css">
<main id="viewer"></main>
<script src="docs/swagger-ui-bundle.js"></script>
<script src="docs/start.js"></script>
</html>
"""
# By default, Swagger UI sends the document's URL to a validator on the internet.
START_SCRIPT = """\
SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#viewer",
  validatorUrl: null,
  tryItOutEnabled: true,
});
"""
PACKAGED_FILES = {"swagger-ui.css": "text/css", "swagger-ui-bundle.js": "text/javascript"}

router = APIRouter(prefix="/docs")


@router.get("")
async def get_page() -> HTMLResponse:
    return HTMLResponse(PAGE)


@router.get("/start.js")
async def get_start_script() -> Response:
    return Response(START_SCRIPT, media_type="text/javascript")


@router.get("/{file_name}")
async def get_packaged_file(file_name: str) -> FileResponse:
    if file_name not in PACKAGED_FILES:
        raise HTTPException(404)
    path = Path(str(files("fastapi_offline") / "static" / file_name))
    return FileResponse(path, media_type=PACKAGED_FILES[file_name])
