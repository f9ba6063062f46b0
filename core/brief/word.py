"""The brief's Markdown as a Word document."""

import io
from pathlib import Path
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Mm, Pt, RGBColor
from markdown_it.tree import SyntaxTreeNode

from core.brief.render import Document, caption, parser


def to_docx(document: Document) -> bytes:
    file = _blank()
    file.core_properties.title, file.core_properties.author, file.core_properties.comments = document.title, "Tuban", ""
    for node in SyntaxTreeNode(parser().parse(document.markdown)).children:
        if node.type == "heading":
            file.add_heading(_text(node), int(node.tag[1]) - 1)
        elif node.type == "bullet_list":
            for item in node.children:
                file.add_paragraph(_text(item), "List Bullet")
        elif node.type == "table":
            _table(file, [row for section in node.children for row in section.children])
        elif images := [child.token for child in node.walk() if child.type == "image"]:
            _figures(file, images, document)
        else:
            run = file.add_paragraph(style="Quote" if node.type == "blockquote" else None).add_run(_text(node))
            run.bold = any(child.type == "strong" for child in node.walk())
    saved = io.BytesIO()
    file.save(saved)
    return saved.getvalue()


def _text(node: SyntaxTreeNode) -> str:
    return "".join(child.content for child in node.walk() if child.type == "text")


def _blank() -> Any:
    """A4, with fonts that every Chinese Windows has, and page numbers."""
    file = docx.Document()
    page = file.sections[0]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = Mm(20)
    for name in ("Normal", "Title", "Heading 1", "Heading 2"):
        style: Any = file.styles[name]
        fonts = style.element.get_or_add_rPr().get_or_add_rFonts()
        fonts.attrib.clear()
        style.font.name = "Calibri"
        fonts.set(qn("w:eastAsia"), "SimSun" if name == "Normal" else "SimHei")
        style.font.color.rgb = RGBColor(0, 0, 0)
    footer = page.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    footer._p.append(OxmlElement("w:fldSimple", {qn("w:instr"): "PAGE"}))
    return file


def _table(file: Any, rows: list[SyntaxTreeNode]) -> None:
    table = file.add_table(0, len(rows[0].children), "Table Grid")
    for row in rows:
        for cell, node in zip(table.add_row().cells, row.children, strict=True):
            run = cell.paragraphs[0].add_run(_text(node))
            run.font.size, run.bold = Pt(9), node.tag == "th"
            if "right" in str(node.attrs.get("style")):
                cell.paragraphs[0].alignment = WD_ALIGN_PARAGRAPH.RIGHT
    table.rows[0]._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
    file.add_paragraph()


def _figures(file: Any, images: list[Any], document: Document) -> None:
    """One picture takes the page's width; several go two to a row."""
    across = min(len(images), 2)
    table = file.add_table(-(-len(images) // across), across)
    for index, image in enumerate(images):
        cell, picture = table.cell(*divmod(index, across)), document.figures[Path(image.attrs["src"]).name]
        cell.paragraphs[0].add_run().add_picture(io.BytesIO(picture), width=Mm(170 / across - 5))
        cell.add_paragraph(caption(image), "Caption")
    for row in table.rows:
        row._tr.get_or_add_trPr().append(OxmlElement("w:cantSplit"))
