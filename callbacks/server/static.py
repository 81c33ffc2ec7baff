"""Scripts and style sheets: compressed once, and kept by the browser."""

import gzip
import mimetypes
from pathlib import Path
from threading import Lock

import plotly
import xxhash
from cachetools import LRUCache
from flask import Flask, Response, abort, request, send_file

PLOTLY_SCRIPT = f"plotly-{plotly.__version__}.js"
_A_YEAR = 365 * 24 * 3600
_MOST_BYTES = 32 << 20


def serve_static(server: Flask) -> None:
    # The Windows registry can call these plain text, which a browser then refuses to use.
    for suffix, kind in {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}.items():
        mimetypes.add_type(kind, suffix)
    packed: LRUCache[int, bytes] = LRUCache(_MOST_BYTES, len)
    packing = Lock()

    @server.get(f"/{PLOTLY_SCRIPT}")
    def plotly_script() -> Response:
        return send_file(Path(plotly.__file__).parent / "package_data" / "plotly.min.js", max_age=_A_YEAR)

    @server.before_request
    def refuse_unknown() -> None:
        if request.url_rule and request.url_rule.rule == "/<path:path>":  # Dash would answer it with the page
            abort(404)

    @server.after_request
    def compress(response: Response) -> Response:
        if response.status_code != 200 or not request.path.endswith((".js", ".css")):
            return response
        if request.path.startswith("/assets/") and "m" in request.args:  # Dash adds the file's time to its address
            response.cache_control.no_cache, response.cache_control.max_age = None, _A_YEAR
        response.cache_control.public, response.cache_control.private = False, True  # or a proxy would skip the token
        response.vary.add("Accept-Encoding")
        if request.accept_encodings.quality("gzip"):
            response.direct_passthrough = False
            content = response.get_data()
            with packing:
                if (key := xxhash.xxh3_64_intdigest(content)) not in packed:
                    packed[key] = gzip.compress(content, 4)
                response.set_data(packed[key])
            response.content_encoding = "gzip"
        return response
