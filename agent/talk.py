"""Answers that need no tool: small talk, what the workspace holds, and concepts."""

from collections.abc import Sequence

from agent.holdings import holdings_of
from agent.skills import explaining
from agent.suggestions import questions
from base.i18n import _, listed
from core.detection.registry import versions
from core.detection.run import run_title
from core.gis.districts import districts
from core.library.search import search
from core.patches.words import word
from db.tables import Document, Layer, Run, Scene
from db.workspace import Workspace

MOST_NAMES = 60


def small_talk(workspace: Workspace, topics: Sequence[str]) -> list[str]:
    if set(topics) == {"thanks"}:
        return [_("You are welcome.")]
    examples = listed(f"“{example}”" for example in questions(holdings_of(workspace))[:3])
    return [
        _(
            "I find what changed between two dates, answer questions about your layers, draw maps and profile districts."
        ),
        *([_("Try: {examples}", examples=examples)] if "“" in examples else []),
    ]


def holdings(workspace: Workspace, topics: Sequence[str]) -> list[str]:
    layers = workspace.rows(Layer)
    if "fields" in topics:
        return [
            _(
                "{layer} has the fields {known}.",
                layer=layer.name,
                known=listed(field["name"] for field in layer.fields),
            )
            for layer in [layer for layer in layers if layer.name in topics] or layers
        ] or [_("Layers: {known}.", known=listed([]))]
    scenes = [f"{scene.name} ({scene.date or _('no date')}, {scene.pixel_m:g} m)" for scene in workspace.rows(Scene)]
    lines = [f"{layer.name} ({word(layer.role)})" for layer in layers if layer.role.startswith("keep")]
    runs = [f"#{run.id} {run_title(workspace, run)}" for run in reversed(workspace.rows(Run))]
    active = [f"{version.name} ({word(version.task)})" for version in versions(workspace) if version.active]
    held = {
        "scenes": (_("Imagery"), scenes),
        "layers": (_("Layers"), [f"{layer.name} ({layer.features:,})" for layer in layers]),
        "districts": (_("Districts"), [area.name for area in districts(workspace)]),
        "lines": (_("Control lines"), lines),
        "runs": (_("Runs"), runs),
        "documents": (_("Documents"), [document.name for document in workspace.rows(Document)]),
        "models": (_("Active models"), active),
    }
    return [
        _("{measure}: {figure}", measure=f"{label} ({len(names)})", figure=listed(names[:MOST_NAMES]))
        for topic, (label, names) in held.items()
        if topic in topics or "all" in topics
    ]


def concept(workspace: Workspace, sentence: str) -> list[str]:
    """The bureau's own documents, quoted, and the note on that subject."""
    skill = explaining(workspace, sentence)
    return [hit.quoted for hit in search(workspace, sentence)] + ([skill.explanation] if skill else [])
