"""Holds a secret, which is its argument reversed at run time, in each place that a path could name;
and strings and buffers with known numbers of copies."""
import sys


class InDict:
    pass


class InAttribute:
    pass


class InClass:
    pass


class InGlobal:
    pass


class Account:
    pass


def many(kind):
    return [kind() for _ in range(20000)]


secret = "".join(sys.argv[1:])[::-1]
strings = [secret + str(n) for n in range(20000)]
sessions = {secret: many(InDict)}
account = Account()
setattr(account, secret, many(InAttribute))
setattr(Account, secret + "_of_class", many(InClass))
globals()[secret] = many(InGlobal)

copies = {
    "text": ["".join(["application/", "json"]) for _ in range(5000)],
    "wide": ["".join(["цена ", "товара"]) for _ in range(700)],
    "bytes": [bytes(bytearray(b"GET /index.html HTTP/1.1")) for _ in range(3000)],
}
for name, values in copies.items():
    print(name, sys.getsizeof(values[0]))
print("ready", flush=True)
sys.stdin.read()
