"""Settings, from TUBAN_ environment variables or from `settings.env` in the home folder."""

import os
from pathlib import Path
from typing import Literal

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from base.errors import Refused
from base.i18n import Language, _


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TUBAN_", extra="ignore", env_ignore_empty=True)

    database_url: str | None = None
    language: Language | None = None
    llm_model: str | None = None
    llm_base_url: str | None = None
    llm_api_key: SecretStr | None = None
    device: Literal["auto", "cpu", "cuda"] = "auto"
    scheduler: str | None = None
    mqtt_user: str | None = None
    mqtt_password: SecretStr | None = None
    cache_mb: int = Field(2048, ge=0)
    copy_limit_mb: int = Field(256, ge=0)
    review_below: float = Field(0.8, ge=0, le=1)
    field_columns: dict[str, str] = {}
    finetune_every_days: int = Field(91, ge=0)
    finetune_min_verdicts: int = Field(200, ge=1)


def default_home() -> Path:
    return Path(os.environ.get("TUBAN_HOME") or user_data_path("tuban", appauthor=False))


def load_settings(home: Path) -> Settings:
    try:
        settings = Settings(_env_file=home / "settings.env", _env_file_encoding="utf-8-sig")
    except ValidationError as error:
        first = error.errors()[0]
        name = f"TUBAN_{str(first['loc'][0]).upper()}"
        raise Refused(_("The setting {name} is not usable: {cause}", name=name, cause=first["msg"])) from None
    except SettingsError as error:
        raise Refused(
            _("The setting {name} is not usable: {cause}", name="TUBAN_FIELD_COLUMNS", cause=error.__cause__)
        ) from None
    if settings.llm_model and not settings.llm_base_url:
        raise Refused(
            _("TUBAN_LLM_MODEL needs TUBAN_LLM_BASE_URL, so that nothing is sent to a server that you did not name.")
        )
    return settings
