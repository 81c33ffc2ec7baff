from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.fixture
def njit():
    from cellhood.analysis.preprocessing.lazy_umap import deferring_njit

    return deferring_njit


def test_numba_is_left_as_it_was_and_unused_functions_are_not_compiled(njit):
    import numba
    from umap.layouts import optimize_layout_euclidean_single_epoch_momentum as unused

    assert numba.njit is numba.core.decorators.njit  # noqa: TID251
    assert unused.signatures == []


def test_the_first_calls_convert_to_the_declared_types_on_any_thread(njit):
    @njit("f4(f4, f4)")
    def divide(above, below):
        return above / below

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: divide(2**24 + 1, below=1), range(4))) == {2**24}
    assert len(divide.signatures) == 1
    with pytest.raises(TypeError, match="No matching definition"):
        divide("one", 1)


def test_a_kernel_can_be_the_first_caller_of_a_recursive_function(njit):
    @njit(["i8(i8)"])
    def factorial(n):
        return n * factorial(n - 1) if n > 1 else 1

    assert njit(lambda n: factorial(n))(5.5) == 120
