"""The planner as a pydantic-ai model: it reads the messages and calls the same tools as a language model."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart, ToolReturnPart, UserPromptPart
from pydantic_ai.models.function import AgentInfo, FunctionModel

from agent.planner.grammar import Question, parse
from agent.planner.lexer import Lexicon, tokens
from base.i18n import _, listed

Call = tuple[str, dict[str, Any]]
CROSSING_SIDE = {"keep-out": "inside", "keep-in": "outside"}


def planner(known: Lexicon, districts: list[str], roles: Mapping[str, str], drawn: bool) -> FunctionModel:
    """`roles` gives each control line's role; `drawn` says whether the user has drawn an area."""

    def respond(messages: list[ModelMessage], _info: AgentInfo) -> ModelResponse:
        question, results = None, dict[str, Any]()
        for part in (part for message in messages for part in message.parts):
            if isinstance(part, UserPromptPart):
                question, results = parse(tokens(str(part.content), known), question), {}
            elif isinstance(part, ToolReturnPart):
                results[part.tool_name] = part.content
        assert question is not None
        if doubt := _doubt(question, districts, roles, drawn):
            return ModelResponse([ToolCallPart("ask_user", {"question": doubt})])
        if not any("refused" in result for result in results.values()):
            for tool, arguments in _calls(question, results):
                if tool not in results:
                    return ModelResponse(
                        [ToolCallPart(tool, {key: value for key, value in arguments.items() if value})]
                    )
        return ModelResponse([TextPart("done")])

    return FunctionModel(respond, model_name="built-in")


def _doubt(question: Question, districts: list[str], roles: Mapping[str, str], drawn: bool) -> str | None:
    if question.unplaced:
        words = listed(f"“{word[:40]}”" for word in question.unplaced[:5])
        if question.has_subject:
            return _(
                "I cannot place {words}. If that is a district, which of these do you mean: {known}? Otherwise, please reword it.",
                words=words,
                known=listed(districts[:60]),
            )
    if question.unplaced or not question.has_subject:
        place = districts[0] if districts else _("this area")
        return _(
            "I can find what changed between two dates. Try: “What was built in {place} in the last two years? Does any of it cross a control line?”",
            place=place,
        )
    if question.drawn and not drawn:
        return _("No area is drawn on the map. Draw one, or name a district: {known}.", known=listed(districts[:60]))
    for line, side in question.sides.items():
        if line in roles and side != CROSSING_SIDE[roles[line]]:
            return _(
                "For {line} I can report the patches that cross it, and not those that keep to it. Shall I? Then ask what crosses it.",
                line=line,
            )
    return None


def _calls(question: Question, results: Mapping[str, Any]) -> Iterator[Call]:
    """Each call is made only once the results that it reads are there."""
    start, end = (date and date.isoformat() for date in (question.start, question.end))
    yield "find_imagery", {"districts": question.districts, "start": start, "end": end, "months": question.months}
    pair = {
        "before": results["find_imagery"]["before"],
        "after": results["find_imagery"]["after"],
        "task": question.task,
    }
    yield "prepare_pair", pair
    yield "detect_change", pair | {"districts": question.districts, "preset": question.preset}
    run = {"run": results["detect_change"]["run"]}
    yield "classify_patches", run
    yield "overlay", run
    yield "statistics", run | {name: getattr(question, name) for name in ("kinds", "lines", "crossing_only", "measure")}
    if question.brief:
        yield "write_brief", run
