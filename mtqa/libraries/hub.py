"""This module downloads a dataset's Parquet shards from the Hugging Face hub."""

import hashlib
import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mtqa.errors import InputError, StoppedError

PREFIX = "hf://"
_ADDRESS = re.compile(r"hf://datasets/([\w.-]+/[\w.-]+)(?:@(.+))?")
CONVERTED = "refs/convert/parquet"  # where the hub keeps a Parquet copy of a dataset in another format
TIMEOUT_SECONDS = 30


class Repository:
    """This class stands for a dataset on the hub, pinned to the commit at which it was first seen.

    The commit and its list of shards are saved, so the hub is contacted again only to download a shard.
    """

    def __init__(self, address: str, store: Path) -> None:
        if not (found := _ADDRESS.fullmatch(address)):
            raise InputError(f"{address}: a dataset on the hub is written hf://datasets/OWNER/NAME, or NAME@REVISION.")
        self._address, self._name, self._store = address, found[1], store
        pin = store / f"hub-{hashlib.sha256(address.encode()).hexdigest()[:16]}.json"
        if not pin.exists():
            (partial := pin.with_suffix(".partial")).write_text(json.dumps(self._list_shards(found[2])))
            partial.replace(pin)
        self.commit, self.shards = json.loads(pin.read_bytes())

    @contextmanager
    def download(self, shard: str) -> Iterator[Path]:
        """Download a shard and yield its path. The file is deleted after the block."""
        from huggingface_hub import hf_hub_download

        downloads = self._store / ".download"
        with self._explain_errors():
            file = hf_hub_download(self._name, shard, repo_type="dataset", revision=self.commit, local_dir=downloads)
        try:
            yield Path(file)
        finally:
            shutil.rmtree(downloads, ignore_errors=True)

    def _list_shards(self, revision: str | None) -> tuple[str | None, list[str]]:
        """Return the dataset's commit on the hub and its training shards, or all if none has "train" in its path."""
        from huggingface_hub import HfApi

        for branch in [revision] if revision else [None, CONVERTED]:
            with self._explain_errors():
                info = HfApi().dataset_info(self._name, revision=branch, timeout=TIMEOUT_SECONDS)
            shards = sorted(file.rfilename for file in info.siblings or () if file.rfilename.endswith(".parquet"))
            if any("partial-" in shard for shard in shards):  # the hub converts only the first 5 GB
                break
            if shards:
                return info.sha, [shard for shard in shards if re.search(r"\btrain\b", shard)] or shards
        raise InputError(f"{self._address}: the hub has no complete copy of the dataset in Parquet. {_LOCAL_COPY}")

    @contextmanager
    def _explain_errors(self) -> Iterator[None]:
        """Turn the hub's errors into messages that say what to do."""
        from huggingface_hub import errors

        try:
            yield
        except Exception as error:
            cause = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__ else error
            status = cause.response.status_code if isinstance(cause, errors.HfHubHTTPError) else None
            if isinstance(cause, errors.GatedRepoError) or status in (401, 403):
                raise InputError(
                    f"{self._address}: the hub refuses access. If the name is right, the dataset is gated: accept its "
                    f"terms at https://huggingface.co/datasets/{self._name}, then run `hf auth login` or set HF_TOKEN. "
                    f"{_LOCAL_COPY}"
                ) from error
            if status == 404:
                raise InputError(
                    f"{self._address}: the hub has no such dataset, revision or shard. {_LOCAL_COPY}"
                ) from error
            if isinstance(cause, OSError) and cause.filename:
                raise
            reason = f"status {status}" if status else type(cause).__name__
            raise StoppedError(
                f"{self._address}: the hub cannot be reached ({reason}). "
                f"Check the network, any proxy, HF_ENDPOINT and HF_HUB_OFFLINE. What was fetched is kept. {_LOCAL_COPY}"
            ) from error


_LOCAL_COPY = "If you have its Parquet shards, or the audio/ folder that its authors' script writes, name that instead."
