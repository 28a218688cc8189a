"""An HTTP server on loopback that notes its requests, and fails when it is told to."""

import json
import re
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlencode


@dataclass
class Request:
    method: str
    path: str
    query_string: str
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    def values(self, name):
        return parse_qs(self.query_string).get(name, [])

    def value(self, name, default=None):
        return next(iter(self.values(name)), default)

    def query_with(self, **changes):
        return urlencode(parse_qs(self.query_string) | changes, doseq=True)


@dataclass
class Reply:
    status: int = 200
    # JSON, bytes, or an iterator of bytes that are sent as they come.
    content: object = None
    headers: dict = field(default_factory=dict)


# Closes the connection without an answer.
HANG_UP = Reply(0)


def route(method, pattern):
    """Marks a method of a Server. It gets the request and the groups of the path."""

    def mark(function):
        function.route = (method, pattern)
        return function

    return mark


class Server:
    def __init__(self):
        self.requests = []
        self._faults = []
        self._arrival = threading.Condition()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.origin = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self._http.shutdown()
        self._http.server_close()

    def fail(self, reply, method="", path="", times=1, handled=False):
        """Give this reply to the next requests that match, after acting on them if `handled`.

        The reply may be a function of the request.
        """
        self._faults += [(method, path, reply, handled)] * times

    def recover(self):
        self._faults.clear()

    def asked(self, method, path=""):
        return [one for one in self.requests if one.method == method and re.search(path, one.path)]

    def wait_for(self, wanted, seconds=60):
        """The first request, past or to come, of which `wanted` is true."""
        with self._arrival:
            found = self._arrival.wait_for(lambda: next(filter(wanted, self.requests), 0), seconds)
        assert found, f"none of {len(self.requests)} requests is the one awaited"
        return found

    def receive(self, request):
        with self._arrival:
            self.requests.append(request)
            self._arrival.notify_all()
            fitting = (
                fault
                for fault in self._faults
                if fault[0] in ("", request.method) and re.search(fault[1], request.path)
            )
            if fault := next(fitting, None):
                self._faults.remove(fault)
        if not fault:
            return self.answer(request)
        _, _, reply, handled = fault
        if handled:
            self.answer(request)
        return reply(request) if callable(reply) else reply

    def answer(self, request):
        for name in dir(type(self)):
            method, pattern = getattr(getattr(type(self), name), "route", ("", ""))
            if method == request.method and (found := re.fullmatch(pattern, request.path)):
                try:
                    reply = getattr(self, name)(request, *map(unquote, found.groups()))
                except KeyError:
                    break
                return reply if isinstance(reply, Reply) else Reply(200, reply)
        return Reply(404, {"message": "Not Found"})


class Inbox(Server):
    """Takes anything, as the receiver of webhooks or as a host that should be sent nothing."""

    def answer(self, request):
        return Reply(200, [])


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        path, _, query = self.path.partition("?")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.owner.receive(Request(self.command, path, query, self.headers, body))
        if reply is HANG_UP:
            return
        content, headers = reply.content, reply.headers
        if isinstance(content, dict | list):
            content = json.dumps(content).encode()
            headers = {"Content-Type": "application/json"} | headers
        try:
            self.send_response(reply.status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            for chunk in [content] if isinstance(content, bytes) else content or ():
                self.wfile.write(chunk)
        except ConnectionError:
            pass  # The client has given up.

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def log_message(self, *_):
        pass
