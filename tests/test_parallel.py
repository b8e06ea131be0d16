import itertools

import pytest

from samevoice import parallel
from samevoice.cache import digest, remember
from samevoice.files import atomic, cache_folder


def test_results_keep_their_order_and_items_are_taken_lazily():
    numbers = itertools.count()
    assert list(itertools.islice(parallel.run(lambda n: n * n, numbers), 5)) == [0, 1, 4, 9, 16]
    assert next(numbers) < 10 + 4 * parallel.cores()


def test_nested_work_finishes_and_errors_come_back():
    assert list(parallel.run(lambda n: sum(parallel.run(abs, range(n))), range(40)))[-1] == 741
    with pytest.raises(ZeroDivisionError):
        list(parallel.run(lambda n: 1 / n, [2, 1, 0]))


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "kept").write_text("old")
    with pytest.raises(RuntimeError), atomic(tmp_path / "kept") as draft:
        draft.write_text("new")
        raise RuntimeError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_cache_computes_once_and_again_after_damage():
    calls = itertools.count()

    def ask():
        return remember("test-1", "key", lambda: {"call": next(calls)})["call"]

    assert (ask(), ask()) == (0, 0)
    (cache_folder() / "test-1/key.npz").write_bytes(b"PK\3\4 cut short")
    assert ask() == 1
    assert digest(b"ab", b"c") != digest(b"a", b"bc")
