"""Write the built-in scenario libraries from simulated drives: `python -m benchmarks.scenario_library`."""

from pathlib import Path

import numpy as np
import pandas as pd

from tbmjax import anomaly, simulate
from tbmjax.anomaly.paper import fusion

SEEDS = range(500, 524)


def main():
    signatures, correlations = [], []
    for seed in SEEDS:
        drive = simulate.shield(seed, ("epb", "slurry")[seed % 2])
        log, events = drive.log("stream.csv"), drive.tables["events.csv"]
        signatures.append(anomaly.fit(log, events=events).examples)
        by_ring = fusion.signatures(anomaly.energy_per_advance(log))
        spans = [(event.scenario, event.start_ring, event.end_ring) for event in events.itertuples()] + [
            ("normal", 20, 40)
        ]
        for scenario, first, last in spans:
            for ring in np.linspace(first, last - 2, 2).astype(int):
                correlations.append({"scenario": scenario, **by_ring.loc[ring : ring + 2].mean()})
    for name, table in {"signatures": pd.concat(signatures), "correlations": pd.DataFrame(correlations)}.items():
        table.insert(1, "source", "simulated")
        table.round(2).to_csv(Path(anomaly.__file__).with_name(f"{name}.csv"), index=False)


if __name__ == "__main__":
    main()
