import io
import re

import docx
import openpyxl
import pandas as pd
import pytest

from base.i18n import speaking
from core.brief.facts import TABLE_ROWS
from core.brief.files import write_document
from core.brief.own_templates import add_template
from core.brief.render import to_html
from core.brief.word import to_docx
from core.query.language import Features
from core.selection.patches import selected
from db.tables import Run
from review.record.verdicts import NewVerdict, record
from review.report import brief
from tuban import Project

HOSTILE = "=1+1 <script>alert(1)</script> |**x** {{7*7}}"


@pytest.mark.parametrize("language, suspected", [("en", "Suspected"), ("zh", "疑似")])
def test_five_parts_with_the_stored_figures(language, suspected, analysed, run):
    patches = selected(analysed, run, Features())
    with speaking(language):
        document = brief(analysed, run, Features())
    assert len(re.findall("^## ", document.markdown, re.MULTILINE)) == 5
    area = round(sum(round(10 * m2) for m2 in patches.area_m2) / 10)
    assert all(text in document.markdown for text in (suspected, f"{area:,} m²", f"{area * 0.0015:.1f}"))
    assert set(re.findall('src="([a-z]+):', to_html(document))) == {"data"}
    assert len(docx.Document(io.BytesIO(to_docx(document))).inline_shapes) == len(document.figures) == 7


def test_verdicts_show_and_rejected_patches_leave_the_totals(analysed, run):
    ids = selected(analysed, run, Features()).id.tolist()
    record(analysed, run, "a", [NewVerdict("confirmed", ids[0]), NewVerdict("rejected", ids[1])])
    text = brief(analysed, run, Features()).markdown
    assert "1 confirmed, 1 rejected" in text and f"Still suspected: {len(ids) - 2}." in text


def test_a_users_name_for_a_line_stays_text(analysed, tuban, town, tmp_path):
    tuban("remove", "生态保护红线")
    tuban("add", town / "生态保护红线.gpkg", "--role", "keep-out", "--name", HOSTILE)
    page = to_html(brief(analysed, analysed.get(Run, 1), Features()))
    assert "<script>" not in page and "=1+1 &lt;script&gt;alert(1)&lt;/script&gt; |**x** {{7*7}}" in page
    for what in ("field-check", "patches"):
        tuban("export", what, "--out", tmp_path / "list.xlsx")
        cells = [cell for row in openpyxl.load_workbook(tmp_path / "list.xlsx").active for cell in row]
        assert {cell.data_type for cell in cells if cell.value == HOSTILE} == {"s"}
        tuban("export", what, "--out", tmp_path / "list.csv")
        assert f"'{HOSTILE}" in (tmp_path / "list.csv").read_text("utf-8-sig")


def test_with_many_patches_the_rest_go_to_a_workbook(analysed, run, tmp_path):
    files = write_document(brief(analysed, run, Features(), around=True), tmp_path)
    word, every = docx.Document(tmp_path / "brief.docx"), Project(analysed.home).patches()
    assert len(pd.read_excel(files[-1], engine="calamine")) == len(every) > TABLE_ROWS
    assert max(len(table.rows) for table in word.tables) == TABLE_ROWS + 1
    assert "No layer says what lies around patch" in (tmp_path / "brief.md").read_text("utf-8")


def test_the_bureaus_word_template_gives_the_letterhead_and_may_lack_styles(analysed, run, tmp_path):
    own = docx.Document()
    own.add_paragraph("示例市自然资源局")
    own.styles["Caption"].delete()
    own.save(tmp_path / "我们的模板.DOCX")
    add_template(analysed, tmp_path / "我们的模板.DOCX")
    word = docx.Document(io.BytesIO(to_docx(brief(analysed, run, Features()))))
    assert [one.text for one in word.paragraphs[:2]] == ["示例市自然资源局", "Change brief"]
    assert word.tables[0].cell(0, 0).paragraphs[1].style.name == "Caption"
