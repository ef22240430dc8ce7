"""Who may speak to the server: this machine's browser, from our own pages, with the token.

The token starts every path. A cookie would do no better, and would go to every other port.
"""

from collections.abc import Iterable
from secrets import compare_digest
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug import Request, Response

# Charts place their marks with style attributes. Nothing that those could load is allowed.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def guarded(app: WSGIApplication, token: str, port: int) -> WSGIApplication:
    """Serve `app` under ``/token/``, and refuse everything else."""
    hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}

    def answer(environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        request = Request(environ)
        given, slash, rest = environ["PATH_INFO"].removeprefix("/").partition("/")
        if request.headers.get("Host") not in hosts:
            response = _refusal("The workbench answers only at 127.0.0.1 and localhost.")
        elif not compare_digest(given.encode(), token.encode()):
            response = _refusal(
                "Open the whole link that the serve command printed. It changes with each run."
            )
        elif _is_foreign(request):
            response = _refusal("The workbench takes requests only from its own pages.")
        else:
            inner = environ | {"SCRIPT_NAME": f"/{token}", "PATH_INFO": slash + rest}
            response = Response.from_app(app, inner)
        response.headers.update(_HEADERS)
        # Back then shows the folder as it is, and no text is left in the browser's cache.
        response.headers.setdefault("Cache-Control", "no-store")
        return response(environ, start)

    return answer


def _is_foreign(request: Request) -> bool:
    """Another site may link to a page, as a notebook's terminal does, but not load or post."""
    own = f"http://{request.headers['Host']}"
    is_link = request.method == "GET" and request.headers.get("Sec-Fetch-Dest") == "document"
    is_from_here = request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
    return request.headers.get("Origin", own) != own or not (is_from_here or is_link)


def _refusal(reason: str) -> Response:
    return Response(reason + "\n", 403, mimetype="text/plain")
