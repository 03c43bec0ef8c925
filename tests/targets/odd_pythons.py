"""Unusual ways to run Python, chosen by the argument. python_test.c has the same numbers."""
import ctypes
import importlib
import mmap
import signal
import sys


def start_subinterpreters():
    """From 3.12 on, each has its own allocator."""
    name = "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
    module = importlib.import_module(name)
    created = [module.create() for _ in range(3)]
    for each in created:
        failure = module.run_string(each, "class Inside: pass\n"
                                    "def fill(): kept.extend(Inside() for _ in range(30000))\n"
                                    "kept = []; fill()")
        assert not failure, failure
    return created


def fill_pyarrow():
    """40 MiB each, in the default pool."""
    global buffers, tables
    import pyarrow
    buffers = [pyarrow.allocate_buffer(1 << 20) for _ in range(40)]
    tables = [pyarrow.table({"n": pyarrow.repeat(1, 1 << 17)}) for _ in range(40)]
    assert pyarrow.total_allocated_bytes() >= 80 << 20


def pose_as(version):
    constant = ctypes.c_ulong.in_dll(ctypes.pythonapi, "Py_Version")
    page = ctypes.c_void_p(ctypes.addressof(constant) & -mmap.PAGESIZE)
    assert ctypes.CDLL(None).mprotect(page, mmap.PAGESIZE, mmap.PROT_READ | mmap.PROT_WRITE) == 0
    constant.value = version


if sys.argv[1] == "subinterpreters":
    interpreters = start_subinterpreters()
elif sys.argv[1] == "pyarrow":
    fill_pyarrow()
else:
    pose_as(int(sys.argv[1], 16))
print("ready", flush=True)
signal.pause()
