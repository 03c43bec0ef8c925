"""A service that holds each class in one way of its own. python_paths_test.c has the paths."""
import asyncio
import collections
import contextvars
import functools
import gc
import os
import sys
import threading
import types

greenlet = numpy = None
if "extensions" in sys.argv:
    import greenlet
    import numpy

COUNT = 500
for kind in """Awaited Caught Cause Closure Context Default Deque Generator Greenlet Key
        Literal ObjectArray Ordered Partial Result Recent Cached Slot Task Thread Unnamed Chain
        Left Stale""".split():
    globals()[kind] = type(kind, (), {})
LongName = type("Long" + "x" * 600, (), {})

# Only this process and its test know it, and no code has it.
secret = os.environ.get("SECRET", "none")[::-1]
request = contextvars.ContextVar("request")
local = threading.local()
tasks, generators, greenlets = set(), [], []


class Slotted:
    __slots__ = ("payload",)


class App:
    def __init__(self):
        self.state = {"users": {}, "arrays": [], "objects": []}
        self.by_key = {}
        self.errors = []
        self.queue = collections.deque()
        self.ordered = collections.OrderedDict()
        self.callbacks = []
        self.futures = []
        self.slotted = []
        self.sessions = []
        self.first = None


@functools.lru_cache(maxsize=None)
def cached(number):
    return Cached()


@functools.lru_cache(maxsize=COUNT)
def recent(number):
    return Recent()


def make_remember():
    seen = []
    return lambda item: seen.append(item)


remember = make_remember()


def collect(item, limit=None, into=[]):
    into.append(item)


def produce():
    mine = Generator()
    yield  # the yield
    yield mine


async def wait_inside(event):
    inner = Awaited()
    await event.wait()  # the inner await
    return inner


async def wait(event):
    mine = Task()
    await wait_inside(event)  # the outer await
    return mine


def fail():
    big = Caught()
    raise ValueError(big is None) from KeyError(Cause())  # the raise


def pause(depth):
    if depth:
        return pause(depth - 1)
    deep = Greenlet()
    greenlet.getcurrent().parent.switch()
    return deep


def work(depth):
    pause(depth)  # the greenlet's call


def leave_stale_words():
    """Garbage that only dead slots lead to: of a deque, its spare blocks, and a generator."""

    def once():
        yield len([None, None, None, garbage.pop()])

    garbage = [Left() for _ in range(300)]
    for item in garbage:
        item.itself = item
    del item
    emptied = collections.deque(garbage)
    while emptied:
        emptied.popleft()
    waiting = once()
    next(waiting)
    garbage.clear()
    return emptied, waiting


def catch():
    try:
        fail()
    except ValueError as error:
        return error


def link(rest):
    first = Chain()
    first.next = rest
    return first


def handle(number, event):
    cached(number)
    recent(number)
    remember(Closure())
    collect(Default())
    app.sessions.append(Stale())
    app.state["users"][number] = Literal()
    app.by_key[Key()] = None
    app.queue.append(Deque())
    app.ordered[number] = Ordered()
    app.callbacks.append(functools.partial(print, Partial()))
    app.errors.append(catch())
    app.slotted.append(Slotted())
    app.slotted[-1].payload = Slot()
    app.futures.append(asyncio.get_running_loop().create_future())
    app.futures[-1].set_result(Result())
    app.first = link(app.first)
    local.items.append(Thread())
    request.get().append(Context())
    tasks.add(asyncio.create_task(wait(event)))
    generators.append(produce())
    next(generators[-1])
    if numpy:
        app.state["arrays"].append(numpy.ones(1000)[:5])
        app.state["objects"].append(numpy.array([None, ObjectArray()], dtype=object))
        greenlets.append(greenlet.greenlet(work))
        greenlets[-1].switch(300 if number == 0 else 0)  # one needs several chunks of frames


def plant_secret():
    """As a string, a key, and the name of an attribute, a slot and a variable."""
    holder = types.SimpleNamespace()
    slotted = type("Hidden", (), {"__slots__": (secret,)})()
    instance = App()
    for place in holder, slotted, instance, App, sys.modules[__name__]:
        setattr(place, secret, [Unnamed()])
    contextvars.ContextVar(secret).set([Unnamed()])
    trie = Unnamed()
    for letter in secret[:3]:
        trie = {letter: trie}
    return holder, slotted, instance, {secret: [Unnamed()]}, trie


async def main():
    global planted, leftovers
    event = asyncio.Event()
    request.set([])
    local.items = []
    for number in range(COUNT):
        handle(number, event)
    planted = plant_secret(), LongName()
    await asyncio.sleep(0)
    gc.collect()
    gc.disable()
    leftovers = leave_stale_words()
    print("ready", flush=True)
    await asyncio.Event().wait()


app = App()
asyncio.run(main())
