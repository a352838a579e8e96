import re
import runpy
from ast import literal_eval
from pathlib import Path


def test_the_example_loop(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "batch_loop.py"))
    record, date, answer = map(literal_eval, capsys.readouterr().out.splitlines())
    assert isinstance(record["city"], str)
    assert re.fullmatch(r"\d{4}-\d\d-\d\d", date) and answer in ("yes", "no")
