"""JSON documents that carry the format version."""

import json
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from tokokita_assets.errors import refusal
from tokokita_assets.lake.files import FORMAT_VERSION, check_format, replace_file, sync_folders


class Stored(BaseModel):
    format: int = FORMAT_VERSION

    @classmethod
    def read(cls, path: Path, *, if_damaged: str | None = None) -> Self | None:
        """None for a missing file. A damaged one counts as missing unless `if_damaged` gives its fix."""
        try:
            data = path.read_bytes()
        except FileNotFoundError:
            return None
        try:
            document = cls.model_validate_json(data)
        except ValidationError:
            check_format(stated_format(data), str(path))
            if if_damaged:
                raise refusal("damaged", "it is damaged", if_damaged, str(path)) from None
            return None
        check_format(document.format, str(path))
        return document

    def write(self, path: Path, *, durable: bool = True, locked: bool = True) -> None:
        self.format = FORMAT_VERSION
        replace_file(path, self.model_dump_json().encode(), durable=durable, locked=locked)
        if durable:
            sync_folders([path.parent])


def stated_format(data: bytes) -> int:
    try:
        return int(json.loads(data)["format"])
    except (ValueError, KeyError, TypeError):
        return FORMAT_VERSION
