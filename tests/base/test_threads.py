import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from fogstrike._base.threads import share_jobs


def test_the_caller_does_the_jobs_that_no_helper_is_free_for():
    free = threading.Event()
    with ThreadPoolExecutor(1) as helpers:
        helpers.submit(free.wait)
        done = share_jobs(lambda job: (job, threading.get_ident()), range(4), helpers)
        free.set()
    assert done == [(job, threading.get_ident()) for job in range(4)]


def test_jobs_run_at_once_and_keep_their_order():
    all_three = threading.Barrier(3, timeout=30)
    with ThreadPoolExecutor(2) as helpers:
        assert share_jobs(lambda job: (all_three.wait(), job)[1], "abc", helpers) == list("abc")


def test_a_helpers_error_reaches_the_caller():
    both = threading.Barrier(2, timeout=30)
    with ThreadPoolExecutor(1) as helpers, pytest.raises(ZeroDivisionError):
        share_jobs(lambda job: (both.wait(), 1 / job), [1, 0], helpers)
