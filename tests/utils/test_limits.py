import pickle
import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import colsift
from colsift.errors import use_command_spelling
from colsift.utils import memory, threads
from colsift.utils.outputs import PAGE, write_atomically
from colsift.utils.time_estimates import limit_time, require_time
from tests.synthetic_tables import make_clustered_table


@pytest.mark.parametrize("method", ["structure", "fselect"])
def test_one_job_starts_no_thread_and_changes_nothing(monkeypatch, method):
    values, original_settings = make_clustered_table(30_000, 80), threadpool_info()
    expected = colsift.select(values, method).kept
    monkeypatch.setattr(threading.Thread, "start", lambda _: pytest.fail("started a thread"))
    assert colsift.select(values, method, n_jobs=1).kept == expected
    assert threadpool_info()[: len(original_settings)] == original_settings


def test_results_come_in_order_from_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(threads, "get_thread_count", lambda: 3)
    assert list(threads.map_in_threads(str, range(50))) == list(map(str, range(50)))


def test_closing_the_iterator_stops_submitting_tasks(monkeypatch):
    monkeypatch.setattr(threads, "get_thread_count", lambda: 2)
    started = []
    results = threads.map_in_threads(started.append, range(1000))
    next(results)
    results.close()
    assert 1 <= len(started) <= 5


def test_the_time_limit_error_names_the_argument_or_the_option():
    with limit_time(1), pytest.raises(colsift.InputError) as raised:
        require_time(600, "Sorting", "Use fewer rows.")
    prefix = "Sorting would take roughly 10 minutes. Use fewer rows. To run it anyway, use"
    error = pickle.loads(pickle.dumps(raised.value))  # as a Dask worker returns it
    assert str(error) == f"{prefix} time_limit=math.inf."
    with use_command_spelling():
        assert str(error) == f"{prefix} --time-limit inf."


def test_an_allocation_beyond_the_available_memory_is_refused_with_a_remedy(monkeypatch):
    monkeypatch.setattr(memory, "get_available_memory", lambda: 10**8)
    values = np.random.default_rng(0).normal(size=(1500, 1400))
    with pytest.raises(colsift.InputError, match=r"0\.1 GB is free\. The method 'structure'"):
        colsift.select(values, "fselect-vs")


def test_an_interrupted_output_leaves_the_old_file(tmp_path):
    (path := tmp_path / "out.html").write_text("old")

    def write_and_interrupt():
        with write_atomically(path, PAGE) as temporary_path:
            temporary_path.write_text("new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_and_interrupt()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
