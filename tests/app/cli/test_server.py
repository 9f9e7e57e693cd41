from app.cli.server import compile_kernels
from app.worker.precompiling import precompile


def test_compiled_kernels_are_not_announced_as_compiling():
    precompile()
    told = []
    compile_kernels(told.append)
    assert told == []
