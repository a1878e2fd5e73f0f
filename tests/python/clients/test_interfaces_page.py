import re
from pathlib import Path

ROOT = Path(__file__).parents[3]


def test_each_test_that_the_page_names_exists():
    page = (ROOT / "docs/interfaces.md").read_text()
    named = re.findall(r"`(test_\w+\.py|\w+_test\.cc)(?:::(\w+))?`", page)
    assert named
    for file, test in named:
        assert any(test in path.read_text() for path in (ROOT / "tests").rglob(file)), (file, test)
