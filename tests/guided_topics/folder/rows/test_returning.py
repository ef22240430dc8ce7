import json

import numpy as np

from guided_topics.files.writer import Coded
from guided_topics.folder.rows.returning import Revision, digest


def test_a_revision_has_the_name_that_earlier_releases_gave_it(tmp_path):
    """Their tables end in that name, and would be taken for another fit's."""
    names, codes = ['a "b"', "é\\", ""], np.array([1, 0, -1, 1])
    cells = {"topic_name": [names[code] for code in codes], "ü": list("wxyz")}
    fields = {"table": "documents", "steps": 2, "tags": ["k1", "k2", "k3", "k4"], "cells": cells}
    revision = Revision(**fields | {"cells": cells | {"topic_name": Coded(names, codes)}})
    assert revision.name == digest(json.dumps(fields), 4)
    (tmp_path / "model").mkdir()
    (tmp_path / "model/documents.json").touch()
    revision.keep(tmp_path)
    assert Revision.kept(tmp_path, "documents") == {revision.name: Revision(**fields)}
