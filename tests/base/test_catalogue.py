import ast
import re
from pathlib import Path
from string import Formatter

from babel.messages.pofile import read_po

from base.i18n import CHINESE_CATALOGUE, _, listed, note, say, speaking

ROOT = Path(__file__).parents[2]
PACKAGES = ["agent", "base", "core", "db", "models", "pages", "review", "tuban"]


def marked_texts():
    found = set()
    for path in [ROOT / "app.py", *(p for name in PACKAGES for p in (ROOT / name).rglob("*.py"))]:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("_", "N_", "note"):
                found |= {first.value for first in node.args[:1] if isinstance(first, ast.Constant)}
    for path in (p for name in PACKAGES for p in (ROOT / name).rglob("*.j2")):
        found |= {text for _quote, text in re.findall(r"""\b_\((["'])(.*?)\1""", path.read_text(encoding="utf-8"))}
    return found


def catalogue():
    with CHINESE_CATALOGUE.open("rb") as source:
        return {message.id: message.string for message in read_po(source) if message.id and message.string}


def test_the_catalogue_holds_every_marked_text_and_no_other():
    assert set(catalogue()) == marked_texts()


def test_translations_keep_their_placeholders():
    def fields(text):
        return {(name, spec) for _literal, name, spec, _conversion in Formatter().parse(text) if name}

    assert [text for text, chinese in catalogue().items() if fields(text) != fields(chinese)] == []


def test_a_note_is_said_in_the_readers_language():
    stored = note("{count} invalid shapes were repaired.", count=3)
    with speaking("zh"):
        assert (say(stored), listed(["a", "b"])) == ("已修复 3 个无效图形。", "a、b")
    assert say(stored) == "3 invalid shapes were repaired."


def test_braces_in_a_value_stay_text():
    assert _("Removed {name}.", name="{0.__class__}") == "Removed {0.__class__}."
