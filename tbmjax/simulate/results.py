"""What the simulator gives back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import tomli_w

from tbmjax import site
from tbmjax.results import Result
from tbmjax.text import say


@dataclass(frozen=True, kw_only=True)
class Simulation(Result):
    """A simulated drive as the files that a site would have.

    Attributes:
        logs: The tables by file name, such as "rings.csv".
        project: The project file that serves them all.
        rows: How many rows each table has.
    """

    logs: dict[str, pd.DataFrame] = field(repr=False)
    project: dict[str, Any] = field(repr=False)
    rows: dict[str, int]

    @classmethod
    def of(cls, logs: dict[str, pd.DataFrame], project: dict[str, Any], warnings: tuple[str, ...] = ()) -> "Simulation":
        """The result for some `logs` by file name, their `project` and any `warnings`."""
        rows = {name: len(table) for name, table in logs.items()}
        answer = say("Rows written: {sizes}.", sizes=", ".join(f"{name} {count:,}" for name, count in rows.items()))
        return cls(
            name=project["name"],
            simulated=True,
            answer=answer,
            warnings=warnings,
            logs=logs,
            project=project,
            rows=rows,
        )

    def shown_tables(self) -> list[pd.DataFrame]:
        return [table for name, table in self.logs.items() if name in ("events.csv", "sensor-faults.csv")]

    def log(self, name: str) -> site.Log:
        """The table `name`, read as a site's log."""
        return site.read_log(self.logs[name], self.project, name=name)

    def files(self) -> dict[str, Any]:
        return {**self.logs, "project.toml": tomli_w.dumps(self.project)}

    def write(self, folder: str | Path) -> None:
        """Write the logs and project.toml into a `folder`.

        Raises:
            InputError: A file there that tbmjax did not simulate would be replaced, or the folder cannot be written.
        """
        files = self.files()
        site.write_outputs(folder, files, simulation=files)
