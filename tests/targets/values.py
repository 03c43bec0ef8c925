"""Values with their own repr(), and known numbers of copies. python_contents_test.c has both."""
import collections
import sys


class Sample:
    __slots__ = ("slot", "__dict__")


class Pair:
    def __init__(self, left, right):
        self.left, self.right = left, right


def count(start):
    step = 7
    yield start + step


values = dict(
    nothing=None, truth=True, falsehood=False, zero=0, small=-5, large=-(10 ** 30) - 7,
    third=1 / 3, whole=2.0, huge=1e300, infinite=float("-inf"),
    plain="session:8812", latin="caf\xe9\n\t\\", wide="\u20ac5 \x1b[2J", widest="\U0001f600\0",
    data=b"\0\xffab", buffer=bytearray(b"abc"), single=(1,), empty=set(), frozen=frozenset([3]),
    thinned=set(range(3)), nested={"id": [1, (2.5, "x")], 7: {}}, kind=int, own=Pair)
values["thinned"] -= {0, 2}
sample = Sample()
sample.slot = "in a slot"
for name, value in values.items():
    setattr(sample, name, value)
    print(name, repr(value), file=sys.stderr)

sample.pair = Pair(1, Pair("a", None))
sample.queue = collections.deque(range(200), 200)
for _ in range(198):
    sample.queue.popleft()
sample.opaque = 1.5j
sample.loop = []
sample.loop.append(sample.loop)
sample.long = "x" * 100000
sample.running = count(35)
next(sample.running)


def copies(number, make, *parts):
    return [make().join(parts) for _ in range(number)]


kept = [
    copies(3000, str, "planted ", "ascii"),
    copies(40, str, "planted ", "asciI"),
    copies(700, str, "planted ", "\u20ac"),
    copies(500, bytes, b"planted ", b"bytes" * 200),
    copies(300, bytearray, b"planted ", b"array"),
]
print("ready", flush=True)
sys.stdin.read()
