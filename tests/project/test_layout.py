"""Each folder holds what docs/development.md says. import-linter checks the order of the layers."""

import re
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
MANUAL = (CHECKOUT / "docs" / "development.md").read_text(encoding="utf-8")


def files_without(folder, text):
    files = (file for file in (CHECKOUT / folder).rglob("*.py") if file.name != "__init__.py")
    return {file.relative_to(CHECKOUT).as_posix() for file in files if text not in file.read_text(encoding="utf-8")}


def test_flows_holds_only_flows_and_tasks_only_stages_apart_from_the_released_import_paths():
    assert files_without("flows", "@flow(") == {"flows/session.py"}
    assert files_without("tasks", "@stage_task") & files_without("tasks", "@overlapping_task") == {
        "tasks/early_calls.py",
        "tasks/stage.py",
        "tasks/build.py",
        "tasks/relations/conditions.py",
    }


def test_no_test_file_is_imported():
    imports = re.compile(r"^\s*(?:from|import) tests\b.*\btest_\w+", re.MULTILINE)
    files = (CHECKOUT / "tests").rglob("*.py")
    assert [line for file in files for line in imports.findall(file.read_text(encoding="utf-8"))] == []


def test_each_file_that_the_developers_guide_names_exists():
    named = set(re.findall(r"`((?:mtqa|flows|tasks|schemas|prompts|tests|docs)/[\w./]*)`", MANUAL))
    assert len(named) > 40
    assert [name for name in sorted(named) if not (CHECKOUT / name).exists()] == []


def test_each_link_of_the_manual_leads_to_a_file():
    pages = [CHECKOUT / "README.md", *(CHECKOUT / "docs").rglob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text("utf-8"))]
    assert len(links) > 200
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
