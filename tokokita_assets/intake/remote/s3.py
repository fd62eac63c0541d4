"""S3, and the stores that speak its protocol."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any

from botocore.exceptions import NoCredentialsError, PartialCredentialsError
from s3fs import S3FileSystem

from tokokita_assets.errors import refusal
from tokokita_assets.intake.listing import is_passed_over
from tokokita_assets.intake.remote.server import NothingThere, RemoteFile, Server

_BLOCK_BYTES = 64 << 20


class EmptyPrefix(NothingThere):
    may_have_been_emptied = True
    or_else = ", or upload its first file"


class S3Server(Server):
    def __init__(self, url: str, options: Mapping[str, Any]) -> None:
        self._store = S3FileSystem(**{"use_listings_cache": False, **options})
        self._bucket, _, folder = url.partition("://")[2].partition("/")
        self._prefix = f"{folder.strip('/')}/".lstrip("/")

    def files(self) -> Iterator[RemoteFile]:
        """Asks only for the prefix, since a key may be allowed nothing else."""
        objects = list(self._objects())
        if not objects and self._prefix and self._may_list_parent():
            raise EmptyPrefix("nothing has ever been stored under its prefix, which may be mistyped")
        for item in objects:
            name = item["Key"].removeprefix(self._prefix)
            if name and not name.endswith("/") and not is_passed_over(name):
                path, modified = f"{self._bucket}/{item['Key']}", item["LastModified"].timestamp()
                yield RemoteFile(name, path, item["Size"], modified, item.get("ETag", ""))

    def _objects(self) -> Iterator[dict[str, Any]]:
        page = self._page(Prefix=self._prefix)
        yield from page.get("Contents", [])
        while page.get("IsTruncated"):
            page = self._page(Prefix=self._prefix, ContinuationToken=page["NextContinuationToken"])
            yield from page.get("Contents", [])

    def _may_list_parent(self) -> bool:
        """A key that may list this prefix and no wider one was made for it, so the prefix is right."""
        try:
            self._page(Prefix=self._prefix[: self._prefix.rfind("/", 0, -1) + 1], MaxKeys=1)
        except PermissionError:
            return False
        return True

    def _page(self, **query: object) -> Any:
        try:
            with _needing_credentials():
                return self._store.call_s3(
                    "list_objects_v2", Bucket=self._bucket, **self._store.req_kw, **query
                )
        except FileNotFoundError:
            raise refusal("remote", "its bucket does not exist", "correct its url in tokokita.toml") from None

    def fetch(self, path: str, target: IO[bytes]) -> None:
        with _needing_credentials(), self._store.open(path, "rb", cache_type="none") as remote:
            shutil.copyfileobj(remote, target, _BLOCK_BYTES)

    def close(self) -> None:
        """The library keeps its session for the next call."""


@contextmanager
def _needing_credentials() -> Iterator[None]:
    try:
        yield
    except (NoCredentialsError, PartialCredentialsError):
        raise PermissionError from None
