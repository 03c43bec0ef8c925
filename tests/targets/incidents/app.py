"""The same in Python: app.py attribute|dict|deque|none"""
import collections
import ctypes
import sys


class Request:
    def __init__(self, number):
        self.body = b"x" * (100 + number % 2)


class App:
    def __init__(self):
        self.handled = []
        self.recent = collections.deque((Request(n) for n in range(1000)), maxlen=1000)


app, responses, events = App(), {}, collections.deque()
census = getattr(ctypes.CDLL(None), "heapcensus_census", lambda label: 0)
scratch = [[Request(n)] * (n % 20) for n in range(20000)]
del scratch


def serve(kind):
    for number in range(24 * 200):
        app.recent.append(Request(number))
        if kind == "attribute":
            app.handled.append(Request(number))
        elif kind == "dict":
            responses[number] = Request(number)
        elif kind == "deque":
            events.append(Request(number))
        if number % 200 == 199:
            census(None)


serve(sys.argv[1])
