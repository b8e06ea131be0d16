import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from samevoice import parallel
from samevoice.files import atomic


def test_results_keep_their_order_and_items_are_taken_lazily():
    numbers = itertools.count()
    assert list(itertools.islice(parallel.run(lambda n: n * n, numbers), 5)) == [0, 1, 4, 9, 16]
    assert next(numbers) < 10 + 4 * parallel.cores()


def test_nested_work_finishes_and_errors_come_back():
    assert list(parallel.run(lambda n: sum(parallel.run(abs, range(n))), range(40)))[-1] == 741
    with pytest.raises(ZeroDivisionError):
        list(parallel.run(lambda n: 1 / n, [2, 1, 0]))


def blas_threads(_=None):
    np.ones((2, 2)) @ np.ones(2)
    return {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"}


@pytest.fixture
def usual():
    if blas_threads() <= {1}:
        pytest.skip("BLAS has only one thread here")
    return blas_threads()


def test_blas_has_one_thread_in_tasks_and_is_restored_after_interleaved_runs(usual):
    first, second = (parallel.run(blas_threads, range(2)) for _ in range(2))
    assert [next(first), next(second), next(first), next(second)] == [{1}] * 4
    assert blas_threads() == usual  # both are still open
    assert [*first, *second] == []
    assert blas_threads() == usual


def test_blas_is_restored_by_another_thread_than_limited_it(usual):
    with ThreadPoolExecutor(1) as other:
        with parallel.one_blas_thread:
            other.submit(parallel.one_blas_thread.__enter__).result()
        assert blas_threads() == {1}
        other.submit(parallel.one_blas_thread.__exit__).result()
        assert blas_threads() == usual


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "kept").write_text("old")
    with pytest.raises(RuntimeError), atomic(tmp_path / "kept") as draft:
        draft.write_text("new")
        raise RuntimeError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
