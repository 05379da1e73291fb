"""A reverse proxy on loopback, with error pages of its own."""

import http.client
import http.server
import threading

PREFIX = "/nodes/one"


class Proxy(http.server.ThreadingHTTPServer):
    """Serves what is on the port `target` under PREFIX. Without an answer from there, it gives `failure`."""

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), Forwarder)
        self.target, self.failure = target, 502
        self.url = f"http://127.0.0.1:{self.server_port}{PREFIX}/"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Browsers hang up on what is late."""


class Forwarder(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        connection = http.client.HTTPConnection("127.0.0.1", self.server.target, timeout=120)
        try:
            connection.request("GET", self.path.removeprefix(PREFIX))
            response = connection.getresponse()
            status, headers, body = response.status, response.getheaders(), response.read()
        except (OSError, http.client.HTTPException):
            status, headers, body = self.server.failure, [("Content-Type", "text/html")], b"<h1>The proxy's page</h1>"
        finally:
            connection.close()
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
