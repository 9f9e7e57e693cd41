import argparse

from benchmarks import watching
from benchmarks.watching import cost, quality

parser = argparse.ArgumentParser(prog="python -m benchmarks.watching", description=watching.__doc__)
parser.add_argument("names", nargs="*", help="only these data sets")
parser.add_argument("--rows", type=int, help="only so many of the first rows of each")
parser.add_argument("--verbose", action="store_true", help="print each report on unchanged data")
parser.add_argument("--cost", action="store_true", help="time /predict with and without watching")
arguments = parser.parse_args()
if arguments.cost:
    cost.report()
else:
    quality.report(arguments.names, arguments.rows, verbose=arguments.verbose)
