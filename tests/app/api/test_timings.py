import multiprocessing

from app.api.timings import Timings

GET, POST = ("GET", "/stats", "200"), ("POST", "/predict", "200")


def observe(timings):
    timings.observe(POST, 0.001)
    timings.observe(GET, 7)


def test_the_counts_of_workers_add_up_and_outlive_them():
    timings = Timings.blank()
    assert timings.totals() == {}
    timings.observe(GET, 0.002)
    for _ in range(2):
        worker = multiprocessing.get_context("spawn").Process(target=observe, args=(timings,))
        worker.start()
        worker.join()
    assert {series: list(figures) for series, figures in timings.totals().items()} == {
        GET: [0, 1, *[0] * 8, 2, 14.002],
        POST: [2, *[0] * 10, 0.002],
    }
