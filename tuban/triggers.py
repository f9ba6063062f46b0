"""Saved queries that MQTT messages trigger. A message's position is the query's @place."""

import json
import logging
from collections.abc import Iterator
from typing import Any

import shapely
from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from base.errors import Refused
from base.i18n import _
from core.gis.writers import geojson
from core.query.replies import record
from core.query.running import reply_rows
from core.query.saved import run_saved
from db.tables import SavedQuery
from db.workspace import Workspace

MOST_FEATURES = 500


class Message(BaseModel):
    lon: float = Field(ge=-180, le=180)
    lat: float = Field(ge=-90, le=90)
    reading: FiniteFloat


def results(workspace: Workspace, topic: str, payload: bytes) -> Iterator[dict[str, Any]]:
    """What to publish: for each query on the topic whose threshold the reading reaches, its result or its error."""
    for saved in workspace.rows(SavedQuery, SavedQuery.topic == topic):
        try:
            message = Message.model_validate_json(payload)
            if saved.least_reading is None or message.reading >= saved.least_reading:
                reply = run_saved(workspace, saved, shapely.Point(message.lon, message.lat))
                rows = json.loads(geojson(reply_rows(workspace, reply).head(MOST_FEATURES)))
                yield record(reply) | {"name": saved.name, "message": message.model_dump(), "rows": rows}
        except ValidationError:
            yield {"name": saved.name, "error": _("A message is JSON with the numbers lon, lat and reading.")}
        except Refused as refusal:
            yield {"name": saved.name, "error": str(refusal)}


def connected(workspace: Workspace, host: str, port: int) -> Any:
    """A client that subscribes to the saved queries' topics, also after it has lost the broker and found it again."""
    topics = sorted({saved.topic for saved in workspace.rows(SavedQuery) if saved.topic})
    if not topics:
        raise Refused(
            _("No saved query has a topic. Give one on the Queries page, or with `tuban query --save --topic`.")
        )
    try:
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion
    except ImportError:
        raise Refused(_("This needs the extra '{name}'.", name="mqtt")) from None
    client, settings = Client(CallbackAPIVersion.VERSION2), workspace.settings
    client.username_pw_set(
        settings.mqtt_user, settings.mqtt_password and settings.mqtt_password.get_secret_value() or None
    )

    def subscribe(_client: Any, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        if reason.is_failure:
            logging.error("The broker refused the connection: %s", reason)
        else:
            client.subscribe([(topic, 1) for topic in topics])

    def respond(_client: Any, _data: Any, message: Any) -> None:
        for result in results(workspace, message.topic, message.payload):
            client.publish(f"{message.topic}/result", json.dumps(result, ensure_ascii=False), qos=1)

    client.on_connect, client.on_message = subscribe, respond
    try:
        client.connect(host, port)
    except OSError as error:
        raise Refused(
            _("The broker at {host}:{port} does not answer: {cause}", host=host, port=port, cause=error)
        ) from None
    return client
