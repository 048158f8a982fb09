"""How often code analysis finds the compiler's unwind rule.

analysis: the unit test that compares the two on a part of three libraries, here on every
instruction. It fails the row if it fails.
"""

import re

from .figures import note
from .place import made, run


def analysis() -> None:
    """code analysis against the unwind tables"""
    survey = made("obj/tests/unit/test_code_rule")
    output = run([survey], {"SURVEY_STRIDE": "1", "CMOCKA_MESSAGE_OUTPUT": "TAP"}).output
    note("\n".join(f"- {line}" for line in re.findall(r"^# (lib.*)", output, re.MULTILINE)))
