import re
from pathlib import Path

MANUAL = Path(__file__).parents[2] / "docs" / "spacy.md"


def test_the_manuals_examples_run(capsys):
    blocks = re.findall(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    exec("\n".join(blocks), {})
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].startswith("fear {")
    assert lines[-1] == "['fear' 'fear' 'joy' 'joy']"
