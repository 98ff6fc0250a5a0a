import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/testing.md"


def test_the_tests_in_the_manual_pass(project):
    blocks = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)
    project.makepyfile("\n\n".join(block for block in blocks if "start_engine" not in block))
    project.runpytest_subprocess("--qpp-update-baseline").assert_outcomes(passed=4)
