"""The marks that figures draw, kept beside `results.json` so that a redraw needs no analysis."""

from pydantic import TypeAdapter
from pydantic_core import to_json

from reportgen.publish.manifest import PRIVATE
from reportgen.publish.stored import RESULTS, load_results
from reportgen.results import Analysis, Marks

MARKS = f"{PRIVATE}/marks.json"


def dump_marks(marks: Marks) -> bytes:
    return to_json(marks)


def load_analysis(results: bytes, marks: bytes) -> Analysis:
    return Analysis(load_results(results, RESULTS), TypeAdapter(Marks).validate_json(marks))
