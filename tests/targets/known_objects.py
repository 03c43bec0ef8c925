"""A Python heap with known numbers of objects. python_test.c has the same numbers."""
import collections
import gc
import os
import signal
import sys
import threading
import weakref


class Order:
    def __init__(self, number, customer):
        self.customer = customer
        self.number = number


class Customer:
    __slots__ = ("name", "orders")


class Basket(list):
    pass


class Point(collections.namedtuple("Point", "x y")):
    pass


class Registry:
    class Entry:
        pass

    entries = []


class Lost:
    pass


class Popped:
    pass


class Local:
    pass


def lose_cycles():
    """Only a weak reference and what lies past a list's end still lead to them."""
    global leftovers, watched
    leftovers = [None] * 60
    watched = []
    for _ in range(50):
        lost = Lost()
        lost.itself = lost
        watched.append(weakref.ref(lost))
    for _ in range(4):
        popped = Popped()
        popped.itself = popped
        leftovers.append(popped)
    del leftovers[60:]


def hold_locally(held):
    only_here = [Local() for _ in range(70)]
    held.set()
    threading.Event().wait()
    return only_here


def make_customer(number):
    customer = Customer()
    customer.name = "customer %d" % number
    customer.orders = Basket(range(200))
    return customer


gc.disable()
customers = {number: make_customer(number) for number in range(300)}
orders = [Order(2000 + number, customers[number % 300]) for number in range(20000)]
points = {Point(x + 0.5, -x - 0.5) for x in range(400)}
queue = collections.deque(Point(x + 0.25, 0.5) for x in range(600))
Registry.entries.extend(Registry.Entry() for _ in range(5000))
gc.collect()
lose_cycles()
held = threading.Event()
threading.Thread(target=hold_locally, args=(held,), daemon=True).start()
held.wait()

# Nothing may be allocated between the statistics and the census.
write, pause = os.write, signal.pause
if "statistics" in sys.argv:
    sys._debugmallocstats()
write(1, b"ready\n")
pause()
