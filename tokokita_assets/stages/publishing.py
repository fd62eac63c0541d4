"""Put a draft's files in place, touching only those whose bytes change."""

from tokokita_assets.lake.files import digest_of, replace_file, stamp_at
from tokokita_assets.lake.home import Home
from tokokita_assets.lake.parquet import refuse_newer_parquet
from tokokita_assets.lake.records import Build, Output
from tokokita_assets.stages.outcome import Draft, Link


def publish(home: Home, draft: Draft, earlier: Build | None, force: bool) -> dict[str, Output]:
    outputs = {}
    for path, content in draft.files.items():
        name, stamp = home.relative(path), stamp_at(path)
        if content is None:
            if stamp:
                path.unlink()
            continue
        digest = content.digest if isinstance(content, Link) else digest_of(content)
        recorded = earlier.outputs.get(name) if earlier else None
        if stamp and path.suffix == ".parquet" and (not recorded or recorded.stamp != stamp):
            refuse_newer_parquet(path)
        if isinstance(content, Link):
            content.draft.replace(path)
            content.draft.unlink(missing_ok=True)  # Renaming does nothing if both names are one file already.
        elif force or not recorded or (recorded.digest, recorded.stamp) != (digest, stamp):
            replace_file(path, content, shared_from=home.root / "gold")
        outputs[name] = Output(digest=digest, stamp=stamp_at(path) or "")
    return outputs
