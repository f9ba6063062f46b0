"""A document's Markdown as a Word file, in the styles of the bureau's template or of the built-in one."""

import io
import zipfile
from pathlib import Path
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.exceptions import OpcError
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor
from markdown_it.tree import SyntaxTreeNode

from base.errors import Refused
from base.i18n import _
from core.brief.render import Paper, caption, parser
from core.text import without_controls

TEMPLATE = "template.docx"
LINE_LETTERS, SHORT_LETTERS = 88, 14
STYLES = ("Normal", "Title", "Heading 1", "Heading 2", "Caption", "List Bullet", "Quote", "Table Grid")


def to_docx(document: Paper) -> bytes:
    own_template = document.home / "templates" / TEMPLATE
    file = read_template(own_template) if own_template.exists() else built_in_template()
    file.core_properties.title, file.core_properties.author, file.core_properties.comments = (
        without_controls(document.title)[:255],
        "Tuban",
        "",
    )
    for node in SyntaxTreeNode(parser().parse(without_controls(document.markdown))).children:
        if node.type == "heading":
            file.add_heading(_text(node), min(int(node.tag[1]) - 1, 2))
        elif node.type in ("bullet_list", "ordered_list"):
            pictured = len(node.children) < 6 and node.next_sibling and len(_images(node.next_sibling)) == 1
            for item in node.children:
                _runs(paragraph := file.add_paragraph(style="List Bullet"), item)
                paragraph.paragraph_format.keep_with_next = bool(pictured) or None
        elif node.type == "table":
            _table(file, [row for section in node.children for row in section.children])
        elif images := _images(node):
            _figures(file, images, document)
        else:
            _runs(paragraph := file.add_paragraph(style="Quote" if node.type == "blockquote" else None), node)
            leads = node.next_sibling and node.next_sibling.type in ("table", "bullet_list")
            paragraph.paragraph_format.keep_with_next = bool(leads) or all(
                run.bold for run in paragraph.runs if run.text
            )
    saved = io.BytesIO()
    file.save(saved)
    return saved.getvalue()


def built_in_template() -> Any:
    """A4, with fonts that every Chinese Windows has, and page numbers."""
    file = docx.Document()
    page = file.sections[0]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = Mm(20)
    for name in STYLES[:5]:
        style: Any = file.styles[name]
        fonts = style.element.get_or_add_rPr().get_or_add_rFonts()
        fonts.attrib.clear()
        style.font.name, style.font.color.rgb = "Calibri", RGBColor(0, 0, 0)
        fonts.set(qn("w:eastAsia"), "SimSun" if name in ("Normal", "Caption") else "SimHei")
        if name in ("Normal", "Caption"):
            style.font.size, style.font.bold, style.paragraph_format.space_after = (
                Pt(10.5 if name == "Normal" else 9),
                False,
                Pt(6),
            )
    footer = page.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    footer._p.append(_field("PAGE", 1))
    return file


def read_template(path: Path) -> Any:
    """Its page, header, footer, styles and any letterhead stay. Word saves only the styles in use, so others are lent."""
    try:
        file = docx.Document(str(path))
    except (zipfile.BadZipFile, OpcError, KeyError, ValueError, SyntaxError) as error:
        raise Refused(_("The template {name} cannot be used: {cause}", name=path.name, cause=error)) from None
    lender = built_in_template().styles
    for name in STYLES:
        if name not in file.styles:
            file.styles.element.append(lender[name].element)
    return file


def _field(instruction: str, shown: int) -> Any:
    field, run = OxmlElement("w:fldSimple", {qn("w:instr"): instruction}), OxmlElement("w:r")
    run.text = str(shown)
    field.append(run)
    return field


def _images(node: SyntaxTreeNode) -> list[Any]:
    return [child.token for child in node.walk() if child.type == "image"]


def _text(node: SyntaxTreeNode) -> str:
    return "".join(child.content for child in node.walk() if child.type == "text")


def _runs(paragraph: Any, node: SyntaxTreeNode) -> None:
    for child in node.walk():
        if child.type == "text":
            paragraph.add_run(child.content).bold = (child.parent and child.parent.type == "strong") or None


def _width(file: Any) -> int:
    page = file.sections[-1]
    return int((page.page_width or Mm(210)) - (page.left_margin or Mm(20)) - (page.right_margin or Mm(20)))


def _table(file: Any, rows: list[SyntaxTreeNode]) -> None:
    table = file.add_table(0, len(rows[0].children), "Table Grid")
    # A Chinese character is as wide as two letters, and takes two bytes here.
    sizes = [[len(_text(cell).encode("gb18030")) for cell in row.children] for row in rows]
    needs = [max(head * 0.8, *rest, 3) + 3 for head, *rest in zip(*sizes, [0] * len(sizes[0]), strict=True)]
    short = sum(need for need in needs if need <= SHORT_LETTERS)
    long = sum(need**0.5 for need in needs if need > SHORT_LETTERS)
    if sum(needs) > LINE_LETTERS > short + 10:  # short columns keep their room, and long ones wrap
        needs = [need if need <= SHORT_LETTERS else (LINE_LETTERS - short) * need**0.5 / long for need in needs]
    for column, need in zip(table.columns, needs, strict=True):
        column.width = round(_width(file) * need / sum(needs))
    for row in rows:
        added = table.add_row()
        added._tr.get_or_add_trPr().append(OxmlElement("w:cantSplit"))
        for cell, node in zip(added.cells, row.children, strict=True):
            paragraph = cell.paragraphs[0]
            run = paragraph.add_run(_text(node))
            run.font.size, run.bold, paragraph.paragraph_format.keep_with_next = (
                Pt(9),
                node.tag == "th",
                row in rows[:2],
            )
            if "right" in str(node.attrs.get("style")):
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
            if node.tag == "th":
                cell._tc.get_or_add_tcPr().append(OxmlElement("w:shd", {qn("w:val"): "clear", qn("w:fill"): "EEF3F1"}))
    table.rows[0]._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
    file.add_paragraph().paragraph_format.space_after = 0


def _figures(file: Any, images: list[Any], document: Paper) -> None:
    """One picture takes the page's width; several go two to a row. Word numbers the captions."""
    across = min(len(images), 2)
    table = file.add_table(-(-len(images) // across), across)
    for index, image in enumerate(images):
        cell, picture = table.cell(*divmod(index, across)), document.figures[Path(image.attrs["src"]).name]
        cell.paragraphs[0].add_run().add_picture(io.BytesIO(picture), width=_width(file) // across - Mm(4))
        words = cell.add_paragraph(_("Fig.") + " ", "Caption")
        words._p.append(_field("SEQ Figure \\* ARABIC", len(file.inline_shapes)))
        words.add_run("  " + caption(image))
    for row in table.rows:
        row._tr.get_or_add_trPr().append(OxmlElement("w:cantSplit"))
    file.add_paragraph().paragraph_format.space_after = 0  # or Word joins it to a table that follows
