"""Tool calls from a server that has none, by holding its output to a JSON Schema."""

import json
from dataclasses import replace
from typing import Any

from pydantic_ai import ModelSettings, ToolDefinition
from pydantic_ai.messages import (
    ModelMessage,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.output import OutputObjectDefinition

DONE = ToolDefinition(name="done", description="Finish, once a tool has written the answer.")


def takes_schema(model: Model) -> bool:
    """DeepSeek and DashScope reject a `json_schema`. They are asked for JSON, and shown the schema in the prompt."""
    return (
        bool(model.profile.get("supports_json_schema_output"))
        and model.system not in ("deepseek", "alibaba")
        and "dashscope" not in (model.base_url or "")
    )


class Constrained(WrapperModel):
    """Each reply is {"tool": …, "arguments": …}. Earlier calls and results are shown to the model as text."""

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        if not (tools := model_request_parameters.function_tools):
            return await super().request(messages, model_settings, model_request_parameters)
        schema = {"type": "object", "anyOf": [_choice(tool) for tool in (*tools, DONE)]}
        parameters = replace(
            model_request_parameters,
            function_tools=[],
            tool_visibility=None,
            output_mode="native" if takes_schema(self.wrapped) else "prompted",
            output_object=OutputObjectDefinition(schema, "step", strict=False),
        )
        plain = [replace(message, parts=list(map(_as_text, message.parts))) for message in messages]  # type: ignore[arg-type]
        response = await super().request(plain, model_settings, parameters)
        try:
            step = json.loads(response.text or "")
            call = ToolCallPart(step["tool"], step.get("arguments", {}))
        except (ValueError, KeyError, TypeError):
            return response
        return replace(response, parts=[TextPart("done") if call.tool_name == DONE.name else call])


def _choice(tool: ToolDefinition) -> dict[str, Any]:
    properties = {"tool": {"type": "string", "enum": [tool.name]}, "arguments": tool.parameters_json_schema}
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _as_text(part: Any) -> Any:
    if isinstance(part, ToolCallPart):
        return TextPart(json.dumps({"tool": part.tool_name, "arguments": part.args_as_dict()}, ensure_ascii=False))
    if isinstance(part, ToolReturnPart):
        return UserPromptPart(f"Result of {part.tool_name}: {part.model_response_str()}")
    return part


def described(tools: list[ToolDefinition]) -> str:
    """The tools for the prompt: such a server uses the schema only to restrict, and does not show it to the model."""
    lines = ['Reply with one JSON object: {"tool": name, "arguments": {…}}. The tools:']
    for tool in (*tools, DONE):
        arguments = tool.parameters_json_schema["properties"].items()
        lines.append(
            f"{tool.name}: {tool.description} "
            + " ".join(f"`{n}`: {argument.get('description', '')}" for n, argument in arguments)
        )
    return "\n".join(lines)
