"""Debian's httpbin, a Flask application, with a cache that grows by one entry per request.

Each line of input is a number of requests, which it makes to itself over loopback.
"""
import logging
import os
import signal
import sys
import threading
import urllib.request

import flask
import httpbin
import werkzeug.serving

responses = {}


class CachedResponse:
    __slots__ = ("status", "body")


@httpbin.app.after_request
def remember(response):
    cached = responses[flask.request.path] = CachedResponse()
    cached.status = response.status_code
    cached.body = bytearray(response.get_data() * 20)
    return response


logging.disable()
server = werkzeug.serving.make_server("127.0.0.1", 0, httpbin.app)
serving = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 3600}, daemon=True)
serving.start()
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
print("ready", flush=True)
for line in sys.stdin:
    if line == "statistics\n":
        break
    for _ in range(int(line)):
        opener.open("http://127.0.0.1:%d/anything/%d" % (server.port, len(responses))).read()
    print("served", flush=True)
else:
    sys.exit()

# Once the server's thread sleeps, nothing is allocated between the statistics and the census.
while sys._current_frames()[serving.ident].f_code.co_name != "select" or (
    sys._current_frames()[serving.ident].f_back.f_code.co_name != "serve_forever"
):
    os.sched_yield()
write, pause = os.write, signal.pause
sys._debugmallocstats()
write(1, b"still\n")
pause()
