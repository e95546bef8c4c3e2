"""A thread's working directory: its files and clones, and the tools that work there."""

from core.coding.workdir.data_python import Pythons
from core.coding.workdir.registration import register
from core.coding.workdir.workdirs import Workdir, Workdirs

__all__ = ["Pythons", "Workdir", "Workdirs", "register"]
