import io
import re

import docx
import openpyxl
import pytest

from base.i18n import speaking
from core.brief.render import to_html
from core.brief.word import to_docx
from core.change.selection import selected
from core.query.language import Features
from db.tables import Run
from review.report import brief
from review.verdicts import Entry, record

HOSTILE = "=1+1 <script>alert(1)</script> |**x** {{7*7}}"


@pytest.mark.parametrize("language, suspected", [("en", "Suspected"), ("zh", "疑似")])
def test_five_parts_with_the_stored_figures(language, suspected, analysed, run):
    patches = selected(analysed, run, Features())
    with speaking(language):
        document = brief(analysed, run, Features())
    assert len(re.findall("^## ", document.markdown, re.MULTILINE)) == 5
    area = round(sum(patches.area_m2))
    assert all(text in document.markdown for text in (suspected, f"{area:,} m²", f"{area * 0.0015:.1f}"))
    assert set(re.findall('src="([a-z]+):', to_html(document))) == {"data"}
    assert len(docx.Document(io.BytesIO(to_docx(document))).inline_shapes) == len(document.figures) == 7


def test_verdicts_show_and_rejected_patches_leave_the_totals(analysed, run):
    ids = selected(analysed, run, Features()).id.tolist()
    record(analysed, run, "a", [Entry("confirmed", ids[0]), Entry("rejected", ids[1])])
    text = brief(analysed, run, Features()).markdown
    assert "1 confirmed, 1 rejected" in text and f"Still suspected: {len(ids) - 2}." in text


def test_a_users_name_for_a_line_stays_text(analysed, tuban, town, tmp_path):
    tuban("add", town / "生态保护红线.gpkg", "--role", "keep-out", "--name", HOSTILE)
    tuban("remove", "生态保护红线")
    page = to_html(brief(analysed, analysed.get(Run, 1), Features()))
    assert "<script>" not in page and "=1+1 &lt;script&gt;alert(1)&lt;/script&gt; |**x** {{7*7}}" in page
    for what in ("field-check", "patches"):
        tuban("export", what, "--out", tmp_path / "list.xlsx")
        cells = [cell for row in openpyxl.load_workbook(tmp_path / "list.xlsx").active for cell in row]
        assert {cell.data_type for cell in cells if cell.value == HOSTILE} == {"s"}
        tuban("export", what, "--out", tmp_path / "list.csv")
        assert f"'{HOSTILE}" in (tmp_path / "list.csv").read_text("utf-8-sig")
