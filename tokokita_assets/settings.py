"""The typed `tokokita.toml`."""

import os
import re
import tomllib
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, SecretStr, ValidationError, field_validator, model_validator

from tokokita_assets.days import ONE_DAY
from tokokita_assets.errors import usage_error
from tokokita_assets.layouts import Layout, Table, with_built_ins

PolicyName = Literal["raw", "clean", "gold", "database"]
POLICY_NAMES: tuple[PolicyName, ...] = ("raw", "clean", "gold", "database")
_STAGE_DEFAULTS: dict[PolicyName, dict[str, float]] = {
    "raw": {"retries": 3, "delay_s": 120},
    "clean": {"timeout_s": 600},
    "gold": {},
    "database": {"delay_s": 60, "timeout_s": 300},
}


def _clock_time(value: object) -> time:
    try:
        return value if isinstance(value, time) else datetime.strptime(str(value), "%H:%M").time()
    except ValueError:
        raise ValueError('should be a time of day such as "02:00"') from None


ClockTime = Annotated[time, BeforeValidator(_clock_time)]
Number = Annotated[float, Field(strict=True, ge=0, allow_inf_nan=False)]
Text = Annotated[str, Field(min_length=1)]


class Policy(Table):
    retries: int = Field(2, strict=True, ge=0, le=1000)
    delay_s: Number = 300
    backoff: Literal["exponential", "linear", "fixed"] = "exponential"
    timeout_s: Number = Field(900, gt=0, le=7 * 86_400)

    @property
    def last_delay_s(self) -> float:
        factor = {"exponential": 2.0**self.retries - 1, "linear": self.retries, "fixed": min(self.retries, 1)}
        return self.delay_s * factor[self.backoff]


class Policies(Policy):
    raw: Policy = Policy()
    clean: Policy = Policy()
    gold: Policy = Policy()
    database: Policy = Policy()

    def of(self, stage: PolicyName) -> Policy:
        """What the user set for the stage, then what they set for all stages, then the defaults."""
        shared = self.model_dump(exclude_unset=True, exclude=set[str](POLICY_NAMES))
        own = getattr(self, stage).model_dump(exclude_unset=True)
        return Policy.model_validate(_STAGE_DEFAULTS[stage] | shared | own)

    @model_validator(mode="after")
    def _delays_stay_within_a_day(self) -> Self:
        for stage in POLICY_NAMES:
            if self.of(stage).last_delay_s > ONE_DAY.total_seconds():
                raise ValueError(
                    f"the {stage} stage's delays would grow past a day; lower retries or delay_s"
                )
        return self


class Alerts(Table):
    urls: list[SecretStr] = Field(default_factory=list)
    on_retry: bool = Field(False, strict=True)
    heartbeat_url: SecretStr | None = None
    ui_url: str | None = None

    @field_validator("heartbeat_url", "ui_url")
    @classmethod
    def _is_web_address(cls, url: SecretStr | str | None) -> SecretStr | str | None:
        text = url.get_secret_value() if isinstance(url, SecretStr) else url
        if text is not None and not text.startswith(("http://", "https://")):
            raise ValueError("should start with http:// or https://")
        return url

    @property
    def targets(self) -> list[str]:
        from_file = [url.get_secret_value() for url in self.urls]
        return list(dict.fromkeys(from_file + os.environ.get("TOKOKITA_ALERT_URLS", "").split()))


class Source(Table):
    required: bool | None = Field(None, strict=True)
    until: date | None = None
    closes_at: ClockTime = time(20)
    name: Text | None = None
    city: Text | None = None
    order_ids: Literal["unique", "daily"] | None = None
    url: SecretStr | None = None
    options: dict[str, Any] = Field(default_factory=dict, repr=False)

    @field_validator("url")
    @classmethod
    def _names_a_protocol(cls, url: SecretStr | None) -> SecretStr | None:
        if url is None:
            return None
        try:
            parts = urlsplit(url.get_secret_value())
        except ValueError:  # Its message may quote the password.
            parts = urlsplit("")
        if parts.scheme not in ("s3", "sftp", "ftp") and "://" in url.get_secret_value() and parts.scheme:
            raise ValueError(f"{parts.scheme}:// is not supported; use s3://, sftp:// or ftp://")
        if not parts.scheme or not parts.hostname:
            raise ValueError(
                "should be a URL such as s3://bucket/folder, sftp://host/folder or ftp://host/folder"
            )
        return url


class Cluster(Table):
    postgres_url: SecretStr
    redis_url: SecretStr
    days_per_run: int = Field(15, strict=True, ge=1)


class Database(Table):
    url: SecretStr

    @field_validator("url")
    @classmethod
    def _is_supported(cls, url: SecretStr) -> SecretStr:
        if not re.match(r"sqlite(\+\w+)?:///(?!:memory:).|postgres(ql)?(\+\w+)?://", url.get_secret_value()):
            raise ValueError("should be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME")
        return url


class Digest(Table):
    urls: list[SecretStr] = Field(default_factory=list)


class Settings(Table):
    timezone: str = "Asia/Jakarta"
    start_date: date | None = Field(None, ge=date(2000, 1, 1))
    currency: str = "Rp"
    language: Literal["en", "id"] = "en"
    run_at: ClockTime = time(2)
    deadline: ClockTime = time(6)
    wait_for_files_hours: Number = Field(24, le=24 * 3660)
    max_rejected_share: Number = Field(0.1, le=1)
    max_line: Number = Field(5e9, gt=0, le=1e14)
    policy: Policies = Policies()
    alerts: Alerts = Alerts()
    layouts: dict[str, Layout] = Field(default_factory=dict, validate_default=True)
    sources: dict[str, Source] = Field(default_factory=dict)
    cities: dict[str, Text] = Field(default_factory=dict)
    products: dict[str, Text] = Field(default_factory=dict)
    database: Database | None = None
    digest: Digest = Digest()
    cluster: Cluster | None = None
    _first_delivered_day: date | None = None

    @field_validator("timezone")
    @classmethod
    def _is_known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError('should be a time zone such as "Asia/Jakarta" or "Asia/Makassar"') from None
        return name

    @field_validator("layouts", mode="before")
    @classmethod
    def _add_built_in_layouts(cls, declared: object) -> object:
        return with_built_ins(declared) if isinstance(declared, dict) else declared

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def first_day(self) -> date:
        """Where Dagster's partitions start."""
        return self.start_date or min(self._first_delivered_day or date.max, self.yesterday())

    def delivered_from(self, day: date | None) -> Self:
        settings = self.model_copy()
        settings._first_delivered_day = day
        return settings

    def includes(self, day: date) -> bool:
        return self.start_date is None or day >= self.start_date

    @property
    def has_deadline(self) -> bool:
        return "deadline" in self.model_fields_set

    def now(self) -> datetime:
        return datetime.now(self.zone)

    def yesterday(self) -> date:
        return self.now().date() - ONE_DAY

    def is_past(self, moment: time) -> bool:
        """Whether today's clock has passed `moment`."""
        return self.now().time() >= moment

    def still_waits_for(self, day: date) -> bool:
        ended = datetime.combine(day + ONE_DAY, time(), self.zone)
        return self.now() < ended + timedelta(hours=self.wait_for_files_hours)

    def source(self, name: str) -> Source:
        return self.sources.get(name) or Source()


def load_settings(path: Path) -> Settings:
    try:
        return Settings.model_validate(tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {})
    except UnicodeDecodeError:
        raise usage_error("it is not UTF-8 text", "save it as UTF-8", path.name) from None
    except tomllib.TOMLDecodeError as error:
        raise usage_error(f"it is not valid TOML: {error}", "correct that line", path.name) from None
    except ValidationError as error:
        # Values are left out, since one may be a secret.
        complaints = [
            ".".join(map(str, detail["loc"])) + ": " + _complaint(detail["type"], detail["msg"])
            for detail in error.errors()
        ]
        raise usage_error("; ".join(complaints), "correct it as docs/settings.md shows", path.name) from None


def _complaint(kind: str, message: str) -> str:
    known = {"extra_forbidden": "there is no such setting", "missing": "must be set"}
    return known.get(kind) or message.removeprefix("Value error, ").removeprefix("Input ")
