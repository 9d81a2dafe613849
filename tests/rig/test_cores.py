import threading

import numpy as np
import pytest

from rig import cores
from rig.cores import on_all_cores, on_one_core, slices


@pytest.fixture(autouse=True)
def three_cores():
    token = cores._THREADS.set(3)
    yield
    cores._THREADS.reset(token)


def test_pieces_run_at_once_and_come_back_in_order():
    together = threading.Barrier(3, timeout=30)
    assert list(on_all_cores(lambda n: (together.wait(), n)[1], range(9))) == list(range(9))


def test_work_that_is_one_of_several_starts_no_threads():
    def threads(_=None):
        return set(on_all_cores(lambda _: threading.get_ident(), range(5))) - {threading.get_ident()}

    assert threads() and not any(on_all_cores(threads, range(3)))
    with on_one_core():
        assert not threads()


def test_a_failure_reaches_the_caller_and_the_rest_is_not_begun():
    begun = []
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        list(on_all_cores(lambda n: begun.append(n) or np.float64(1) / n, range(100)))
    assert len(begun) <= 4


def test_slices_hold_every_row_once():
    assert [list(range(7)[run]) for run in slices(7, 3)] == [[0, 1, 2], [3, 4, 5], [6]]
