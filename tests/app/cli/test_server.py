from app.cli.server import compile_kernels
from app.models.warm_up import warm_up


def test_compiled_kernels_are_not_announced_as_compiling():
    warm_up()
    told = []
    compile_kernels(told.append)
    assert told == []
