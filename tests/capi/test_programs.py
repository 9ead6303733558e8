"""numbduck programs run on rabbet once their import lines are changed."""

import porting
import pytest


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ported")
    return porting.printed(porting.WITHOUT_NUMBOX, folder, porting.ported, MALLOC_PERTURB_="165")


@pytest.mark.parametrize("name", porting.WITHOUT_NUMBOX)
def test_a_ported_program_prints_what_it_promises(printed, name):
    assert printed[name] == porting.promised(name) != []
