"""A Jupyter kernel under the calling interpreter, whatever kernelspecs and profiles the user has."""

import asyncio
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager
from jupyter_core.utils import ensure_event_loop

_LONGEST_SOCKET_FOLDER = 85
"""A Unix socket's whole path has about 100 bytes at most."""
_COMMAND = [
    *(sys.executable, "-P", "-m", "ipykernel", "-f", "{connection_file}"),
    "--InteractiveShellApp.ignore_cwd=True",
    "--HistoryManager.enabled=False",
    # Imports and figures make millions of objects, which Python would search for cycles after every 700.
    "--IPKernelApp.exec_lines=import gc; gc.set_threshold(100_000)",
    # The kernel loads what every report needs while this process is still importing papermill.
    "--IPKernelApp.exec_lines=import anndata, matplotlib.pyplot",
    "--IPKernelApp.exec_lines=from hgaclus_bio.report._messages import on_stderr; on_stderr()",
]


class _OwnKernel(KernelManager):
    _client: Any = None

    @property
    def kernel_spec(self) -> KernelSpec:
        return KernelSpec(argv=_COMMAND, language="python")

    def client(self, **options: Any) -> Any:
        # papermill leaves the client of a borrowed kernel open.
        self.hang_up()
        self._client = super().client(**options)
        return self._client

    def hang_up(self) -> None:
        if self._client is not None:
            self._client.stop_channels()


@contextmanager
def own_kernel(**environment: str) -> Iterator[KernelManager]:
    """Start a kernel with these extra environment variables, and stop it on the way out."""
    with TemporaryDirectory(prefix="hgaclus-") as private:
        manager = _OwnKernel(
            client_class="jupyter_client.asynchronous.AsyncKernelClient",
            connection_file=str(Path(private, "kernel.json")),
            # Sockets in a private folder keep the data from a shared machine's other users.
            transport="ipc"
            if os.name == "posix" and len(os.fsencode(private)) <= _LONGEST_SOCKET_FOLDER
            else "tcp",
        )
        manager.start_kernel(env={**os.environ, "IPYTHONDIR": private, "MPLBACKEND": "Agg", **environment})
        try:
            yield manager
        finally:
            _abandon_cell()
            manager.hang_up()
            manager.shutdown_kernel(now=True)


def _abandon_cell() -> None:
    """After Ctrl-C papermill's tasks still wait for their cell, and would log the kernel's end as a fault."""
    loop = ensure_event_loop()
    if not loop.is_running() and (tasks := asyncio.all_tasks(loop)):
        for task in tasks:
            task.cancel()
        loop.run_until_complete(asyncio.gather(*tasks, return_exceptions=True))
