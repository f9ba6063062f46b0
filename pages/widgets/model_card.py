"""One model version: its data, scores, curves and examples."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from base.i18n import N_, _, listed, say
from core.brief.render import escaped
from core.detection.registry import load_model
from db.tables import ModelVersion
from tuban.web.endpoint import served

SCORES = {"f1": "F1", "precision": N_("Precision"), "recall": N_("Recall")}


def model_card(version: ModelVersion) -> None:
    model, report = load_model(served(), version), version.report
    st.subheader(escaped(version.name), anchor=False)
    st.caption(
        escaped(
            _("Learned from: {data}. Reads {size:g} m pixels.", data=listed(model.card.data), size=model.card.input_m)
        )
    )
    if version.origin == "starter":
        st.caption(_("The starter's training data is for non-commercial use."))
    if report:
        chips = _(
            "Trained on {trained_chips} chips from {verdicts} verdicts, and scored on {held_out_chips} others.",
            **report,
        )
        st.text(f"{chips} {say(report['reason'])}")
        for column, (key, label) in zip(st.columns(len(SCORES)), SCORES.items(), strict=True):
            now, was = report["candidate"][key], report["active"][key]
            column.metric(_(label), f"{now:.2f}", f"{now - was:+.2f}")
    left, right = st.columns(2)
    if model.card.losses:
        left.caption(_("Training loss"))
        curve = dict(zip(("step", "loss"), zip(*model.card.losses, strict=True), strict=True))
        left.line_chart(curve, x="step", y="loss", x_label=_("Step"), y_label="", height=240)
    if model.card.calibration:
        right.caption(
            _(
                "Reliability on {count:,} patches: on the diagonal, confidence is right",
                count=model.card.calibration.patches,
            )
        )
        right.vega_lite_chart(_reliability(model.card.calibration.reliability), height=240)
    elif version.task != "cover":
        right.info(_("This model is not calibrated, so its confidence is a score and not a probability."))
    if model.folder and (model.folder / "examples.jpg").exists():
        st.caption(
            _("Held-out ground. From the left: before, after, verdicts (grey is unseen), the earlier model, this one.")
        )
        st.image(model.folder / "examples.jpg", width="stretch")


def rounds_chart(candidates: Sequence[ModelVersion]) -> None:
    """Plot each round's precision and recall, beside those of the model that it was set against."""
    rows = [
        {"round": version.name, "score": _(SCORES[key]), "model": model, "value": version.report[side][key]}
        for version in candidates
        for key in ("precision", "recall")
        for side, model in (("active", _("Model in use before")), ("candidate", _("Candidate")))
    ]
    if not rows:
        return
    st.caption(_("Precision and recall on held-out ground, by round"))
    encoding = {
        "x": {"field": "round", "type": "ordinal", "sort": None, "title": None, "axis": {"labelAngle": 0}},
        "y": {"field": "value", "type": "quantitative", "title": None, "scale": {"domain": [0, 1]}},
        "color": {"field": "score", "type": "nominal", "title": None},
        "shape": {"field": "model", "type": "nominal", "title": None},
        "detail": {"field": "model", "type": "nominal"},
    }
    marks = {"type": "line", "point": {"size": 90}}
    st.vega_lite_chart({"data": {"values": rows}, "mark": marks, "encoding": encoding}, height=220)


def _reliability(bins: Sequence[tuple[float, float, int]]) -> dict[str, Any]:
    axes = {
        axis: {"field": axis, "type": "quantitative", "title": title}
        for axis, title in (("x", _("Confidence")), ("y", _("Share that is real")))
    }
    diagonal = {"data": {"values": [{"x": 0, "y": 0}, {"x": 1, "y": 1}]}, "mark": {"type": "line", "color": "#c8cdd3"}}
    points = {
        "data": {"values": [{"x": stated, "y": real, "count": count} for stated, real, count in bins]},
        "mark": {"type": "circle", "color": "#14614f"},
        "encoding": {"size": {"field": "count", "type": "quantitative", "legend": None, "scale": {"range": [25, 300]}}},
    }
    return {"encoding": axes, "layer": [diagonal, points]}
