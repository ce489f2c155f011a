import pytest

import hgaclus_bio as hb


@pytest.fixture
def r():
    """Evaluate R code with the given objects bound, by rpy2 alone."""
    assert hb.r.available()
    from rpy2 import rinterface

    def evaluate(code, **objects):
        function = rinterface.evalr(f"function({', '.join(objects)}) suppressMessages({{ {code} }})")
        return function(*(str(item) if hasattr(item, "suffix") else item for item in objects.values()))

    return evaluate
