"""Settings, read from FACEVERIFY_* environment variables."""

from base64 import b64decode
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_data_path
from pydantic import AfterValidator, BeforeValidator, Field, HttpUrl, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from faceverify.errors import ConfigurationError
from faceverify.target_far import DEFAULT_TARGET_FAR, MAX_TARGET_FAR, MIN_TARGET_FAR

ENVIRONMENT_PREFIX = "FACEVERIFY_"
MIN_WEBHOOK_KEY_SIZE = 16

type UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
type LogLevel = Literal["debug", "info", "warning", "error", "critical"]


class Settings(BaseSettings):
    """Each field is the variable FACEVERIFY_ followed by its name in upper case."""

    model_config = SettingsConfigDict(
        env_prefix=ENVIRONMENT_PREFIX, env_ignore_empty=True, frozen=True
    )

    data_dir: UserPath = Field(default_factory=lambda: user_data_path("faceverify", False))
    key_dir: UserPath | None = None
    database_url: str | None = Field(default=None, repr=False)
    model: str | None = None
    model_dir: UserPath | None = None
    admin_key: SecretStr | None = None
    admin_key_file: UserPath | None = None
    encryption_key: SecretStr | None = None
    encryption_key_file: UserPath | None = None
    target_far: float = Field(default=DEFAULT_TARGET_FAR, ge=MIN_TARGET_FAR, le=MAX_TARGET_FAR)
    max_failed_attempts: int = Field(default=5, ge=0)
    reject_duplicate_faces: bool = True
    save_face_crops: bool = True
    attempt_retention_days: int = Field(default=90, ge=0, le=36_500)
    max_queue_size: int = Field(default=64, ge=0)
    upload_timeout_seconds: float = Field(default=15, gt=0, le=3600)
    webhook_url: HttpUrl | None = Field(default=None, repr=False)
    webhook_secret: SecretStr | None = None
    log_level: Annotated[LogLevel, BeforeValidator(str.lower)] = "info"


def decode_webhook_secret(secret: SecretStr | None) -> bytes:
    """Return the signing key in `whsec_BASE64`, or raise `ConfigurationError`."""
    text = secret.get_secret_value().strip().removeprefix("whsec_") if secret else ""
    with suppress(ValueError):
        if len(key := b64decode(text, padded=False, ignorechars=b"=")) >= MIN_WEBHOOK_KEY_SIZE:
            return key
    raise ConfigurationError(
        f"FACEVERIFY_WEBHOOK_URL needs a FACEVERIFY_WEBHOOK_SECRET of at least "
        f"{MIN_WEBHOOK_KEY_SIZE} random bytes in base64. Create one with: "
        "echo whsec_$(openssl rand -base64 32)"
    )


def load_settings() -> Settings:
    """Read the environment, and raise `ConfigurationError` naming each invalid variable."""
    try:
        return Settings()
    except ValidationError as error:
        raise ConfigurationError(
            "\n".join(
                f"{ENVIRONMENT_PREFIX}{str(item['loc'][0]).upper()}={item['input']!r} is invalid: "
                f"{item['msg']}."
                for item in error.errors()
            )
        ) from error
