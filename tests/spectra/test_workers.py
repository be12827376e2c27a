from threading import Event, current_thread

import pytest

from ramangraph.spectra.workers import spread


def test_the_next_item_is_worked_on_while_the_caller_holds_a_result():
    begun, readers = [Event() for _ in range(5)], []

    def items():
        for number in range(5):
            readers.append(current_thread())
            yield number

    results = spread(lambda number: begun[number].set() or number**2, items())
    assert next(results) == 0 and begun[1].wait(10)
    assert readers == [current_thread()] * 2
    assert list(results) == [1, 4, 9, 16]


def test_an_error_reaches_the_caller_after_the_results_before_it():
    results = spread(lambda number: 1 / number, [2, 0, 1])
    assert next(results) == 0.5
    with pytest.raises(ZeroDivisionError):
        next(results)
