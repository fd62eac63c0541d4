"""Let the page of a grey day say why it is grey.

Dagster shows a partition's observations only beside a materialization, which would mark the day as
built. So the script of that page is served with one change: with no materialization, its metadata
table shows the latest event. If a release words the script differently, it is served as it is, and
the observation is still under "View all historical events".
"""

import re
from pathlib import Path

import dagster_webserver
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

_BUILD = Path(dagster_webserver.__file__).parent / "webapp/build"
_METADATA_TABLE = re.compile(
    rb'(View all historical events \("\.concat\((?P<events>[\w$]+)\.length'
    rb".{0,400}?\{event:[\w$]+)(?=,observations:)"
)


def day_page_routes() -> list[Route]:
    scripts = _BUILD.glob("_next/static/chunks/*.js")
    return [_changed(script) for script in scripts if _METADATA_TABLE.search(script.read_bytes())]


def _changed(script: Path) -> Route:
    def serve(_: Request) -> Response:
        text = _METADATA_TABLE.sub(rb"\1??\g<events>[0]", script.read_bytes())
        return Response(text, media_type="application/javascript", headers={"Cache-Control": "max-age=86400"})

    return Route(f"/{script.relative_to(_BUILD)}", serve)
