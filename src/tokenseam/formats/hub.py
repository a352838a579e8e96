"""Tokenizers on the Hugging Face Hub, kept in its client's cache.

A cached snapshot does not say which files the repository lacks, and asking takes far longer than
loading. So the listing of each commit is kept among the client's assets, and a snapshot that has
every listed file that matters is used as it is, without the network or the client's imports.
"""

import os
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, cast

from huggingface_hub import constants

from tokenseam.errors import Error, LoadError
from tokenseam.formats import config
from tokenseam.formats.locate import Location, choose_file, partner_of


def cached_snapshot(repository: str, revision: str = "main") -> Path | None:
    root = Path(constants.HF_HUB_CACHE, "models--" + repository.replace("/", "--"))
    with suppress(OSError, ValueError):
        revision = (root / "refs" / revision).read_text().strip()
    snapshot = root / "snapshots" / revision
    return snapshot if os.path.isdir(snapshot) else None


def _listing_file(snapshot: Path) -> Path:
    return Path(constants.HF_ASSETS_CACHE, "tokenseam", "listings", snapshot.name)


def fetch(repository: str, path: str, revision: str) -> Location:
    """`path` is a file or folder in the repository, or empty."""
    snapshot = cached_snapshot(repository, revision)
    if snapshot is not None and _listing_file(snapshot).is_file():
        location, needed = _plan(snapshot, _listing_file(snapshot).read_text().splitlines(), path)
        if all((snapshot / name).exists() for name in needed):
            return location

    from concurrent.futures import ThreadPoolExecutor

    from huggingface_hub import HfApi, errors, hf_hub_download

    try:
        model = HfApi().model_info(repository, revision=revision, timeout=30)
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError) as error:
        raise _unavailable(error) from None
    except Exception as error:  # the client lets its HTTP library's own classes through
        if snapshot is None or not (snapshot / path).exists():
            raise _unavailable(error) from None
        if (found := _without_hub(snapshot, path)) is None:
            raise LoadError(
                f"the hub cannot be reached ({_cause(error)}), and its cache seems to hold only "
                f"some of the tokenizer's files; to use them as they are, load {snapshot / path}"
            ) from None
        return found

    listing = [sibling.rfilename for sibling in model.siblings or ()]
    location, needed = _plan(Path(), listing, path)
    if location.file and location.file.lower().endswith(".gguf"):
        return location._replace(remote=f"{repository}@{model.sha}/{needed[0]}")
    try:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(partial(hf_hub_download, repository, revision=revision), needed))
    except Exception as error:
        raise _unavailable(error) from None
    snapshot = cached_snapshot(repository, revision)
    if snapshot is None:
        raise LoadError("the repository has no tokenizer files")
    with suppress(OSError):  # without it, the next load only asks again
        _save(_listing_file(snapshot), "\n".join(listing))
    return _plan(snapshot, listing, path)[0]


def _without_hub(snapshot: Path, path: str) -> Location | None:
    """What another library has cached, unless it shows signs of having fetched single files."""
    if _listing_file(snapshot).is_file():  # and a file that it lists has been found missing
        return None
    present = [file.relative_to(snapshot).as_posix() for file in snapshot.rglob("*")]
    location, needed = _plan(snapshot, [n for n in present if (snapshot / n).is_file()], path)
    if not location.is_folder or str(location.file).lower().endswith(".gguf"):
        return location
    names = {posixpath.basename(name) for name in needed}
    if location.file is None:
        return location if config.TOKENIZER in names else None
    known_absent = snapshot.parent.parent / ".no_exist" / snapshot.name / path / config.TOKENIZER
    return location if names.intersection(config.FILE_NAMES) or known_absent.exists() else None


@contextmanager
def open_remote(path: str) -> Iterator[BinaryIO]:
    """A file on the hub that fetches only the ranges that are read."""
    from huggingface_hub import HfFileSystem

    try:
        with HfFileSystem().open(path, "rb", cache_type="none") as file:
            yield cast(BinaryIO, file)
    except Error:
        raise
    except Exception as error:
        raise _unavailable(error) from None


def _plan(snapshot: Path, listing: list[str], path: str) -> tuple[Location, list[str]]:
    """Where the tokenizer will be, and the files that it needs, its own first."""
    is_folder = path not in listing
    folder, file = (path, None) if is_folder else posixpath.split(path)
    prefix = folder + "/" if folder else ""
    inside = [name.removeprefix(prefix) for name in listing if name.startswith(prefix)]
    if not inside:
        raise LoadError(f"the repository has no file or folder {path!r}")
    file = file or choose_file([name for name in inside if "/" not in name])
    wanted = [file] if file else []
    if not (file and file.lower().endswith(".gguf")):
        if file and any(word in file.lower() for word in ("vocab", "merges", "encoder")):
            wanted.append(partner_of(file))
        wanted += config.FILE_NAMES
        wanted += [name for name in inside if name.startswith(config.TEMPLATE_FOLDER + "/")]
    needed = [prefix + name for name in wanted if name in inside]
    return Location(str(snapshot / folder), file, is_folder), needed


def _save(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix("." + os.urandom(8).hex())
    draft.write_text(text)
    draft.replace(path)


def _cause(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _unavailable(error: Exception) -> LoadError:
    return LoadError(
        f"there is no such file or folder, and the hub did not give it ({_cause(error)}); check "
        "the name and the connection, and for a gated or private model run `hf auth login`"
    )
