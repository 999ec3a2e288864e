"""The values that the four papers print, on their own sites' data. The README credits them.

Only what stands in a paper's text is here. The tables of the clearance and the posture paper are lost from it, so
theirs are the few values that a sentence quotes, outright or as a difference from another.
"""

from math import nan

import pandas as pd


def _table(index: list[str], columns: list[str], *rows: tuple) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=[*index, *columns]).set_index(index)


# Tail clearance: sections 4.3 to 6, and the abstract. Errors are in mm. The other models' scores are given as their
# differences from the online network's. Of LightGBM's at the crown, the "MSE" is read as the MAE, which the paper
# scores; and a gain in VAF of 0.91 is left out, since a VAF cannot lie below the R².
CLEARANCE_SCORES = _table(
    ["model", "gap"],
    ["rmse", "mae", "vaf", "a20", "r2"],
    ("online PDNN", "gap_0", 2.97, 2.52, 0.96, 1.0, 0.93),
    ("online PDNN", "gap_315", 3.64, 3.17, 0.93, 1.0, 0.90),
    ("online PDNN", "gap_45", 3.64, 3.00, 0.94, 1.0, 0.90),
    ("PDNN", "gap_315", 3.64 + 2.66, 3.17 + 1.73, 0.93 - 0.18, nan, 0.90 - 0.14),
    ("xgboost", "gap_0", nan, nan, nan, nan, 0.93 - 0.06),
    ("lightgbm", "gap_0", 2.97 + 1.07, 2.52 + 0.79, nan, 1.0 - 0.02, 0.93 - 0.12),
    ("lightgbm", "gap_315", nan, nan, nan, nan, 0.90 - 0.06),
    ("lightgbm", "gap_45", nan, nan, nan, nan, 0.90 - 0.03),
    ("lstm", "gap_315", 3.64 + 1.94, 3.17 + 1.58, 0.93 - 0.20, 1.0 - 0.04, 0.90 - 0.29),
).round(2)
CLEARANCE_OPERATORS = _table(
    ["population", "crossover_rate", "mutation_rate"],
    ["narrowing_percent", "hypervolume"],
    (50, 0.9, 0.9, 30.87, 32.0),
    (100, 0.9, 0.9, 30.87 + 0.37, nan),
).round(2)
CLEARANCE_SEARCHES = _table(
    ["model", "algorithm", "span"],
    ["narrowing_percent", "hypervolume"],
    ("online PDNN", "nsga2", 0.2, 30.87, 32.0),
    ("online PDNN", "nsga2", 0.5, 58.37, nan),
)

# Posture: sections 5 and 6. Errors are in mm.
POSTURE_SCORES = _table(
    ["model"],
    ["r2", "mae", "rmse"],
    ("mlp", 0.942, 4.5, 5.5),
    ("svr", 0.935, nan, nan),
    ("boosting", 0.6, nan, nan),
    ("mlp, all inputs", 0.921, 6.2, 7.5),
)
POSTURE_CORRELATION = 0.3  # the largest in Figure 7

# Anomalies: Tables 1, 3 and 4, section 4.3.3 and the abstract. An event is known by its scenario and by which one of
# that kind it is: the paper has two changes of ground, and then a mud cake.
ANOMALY_SCORES = _table(
    ["scenario", "event", "model"],
    ["precision", "recall", "f1"],
    ("ground_change", 1, "VAE", 1.00, 0.69, 0.82),
    ("ground_change", 1, "AE-LSTM", 1.00, 0.90, 0.94),
    ("ground_change", 1, "VAE-LSTM", 1.00, 0.92, 0.96),
    ("ground_change", 1, "DT_VAE-LSTM", 1.00, 0.98, 0.99),
    ("ground_change", 1, "DT_VAE-LSTM (torque)", 0.87, 0.98, 0.92),
    ("ground_change", 1, "DT_VAE-LSTM (thrust)", 0.64, 0.53, 0.58),
    ("ground_change", 2, "VAE", 0.98, 0.42, 0.59),
    ("ground_change", 2, "AE-LSTM", 0.92, 0.42, 0.58),
    ("ground_change", 2, "VAE-LSTM", 1.00, 0.73, 0.85),
    ("ground_change", 2, "DT_VAE-LSTM", 0.84, 0.94, 0.89),
    ("ground_change", 2, "DT_VAE-LSTM (torque)", 0.83, 0.46, 0.60),
    ("ground_change", 2, "DT_VAE-LSTM (thrust)", 0.62, 1.00, 0.77),
    ("mud_cake", 1, "VAE", 0.82, 0.47, 0.60),
    ("mud_cake", 1, "AE-LSTM", 0.65, 0.47, 0.55),
    ("mud_cake", 1, "VAE-LSTM", 0.77, 0.56, 0.64),
    ("mud_cake", 1, "DT_VAE-LSTM", 0.70, 0.64, 0.67),
    ("mud_cake", 1, "DT_VAE-LSTM (torque)", 0.43, 0.68, 0.52),
    ("mud_cake", 1, "DT_VAE-LSTM (thrust)", 0.44, 0.87, 0.58),
)
ANOMALY_FUSION = _table(
    ["scenario", "event", "model"],
    ["recall", "f1"],
    ("ground_change", 1, "AD_SI", "> 0.9", "> 0.8"),
    ("ground_change", 2, "AD_SI", "> 0.9", "> 0.8"),
    ("mud_cake", 1, "AD_SI", "> 0.9", 0.81),
)
ANOMALY_EVENTS = _table(
    ["scenario", "event"],
    ["start_ring", "end_ring", "first_alarm", "last_alarm", "named"],
    ("ground_change", 1, 210, 221, 210, 221, "ground_change"),
    ("ground_change", 2, 231, 240, 232, 240, "ground_change"),
    ("mud_cake", 1, 258, 268, 258, 269, "mud_cake"),
)

# Jacking force: Tables 1 to 5 and section 3.3.2. Forces are in kN.
JACKING_FRICTION_KPA = {"literature [6]": 4.61, "literature [9]": 2.69, "GB 50268": 4.0, "paper": 2.07, "site": 1.42}
JACKING_DRIVES = _table(["drive"], ["length_m", "cover_m"], (1, 1025, 7.72), (2, 629, 8.12), (3, 363, 7.94))
JACKING_SCORES = _table(
    ["model", "set"],
    ["mse", "rmse", "mae", "mape", "r2"],
    ("no_adversary", "training", 68_503.67, 261.73, 197.94, 23.49, 0.87),
    ("no_adversary", "test", 63_411.62, 251.82, 192.10, 21.72, 0.86),
    ("dann", "training", 33_302.20, 182.49, 139.71, 4.43, 0.94),
    ("dann", "test", 36_164.64, 190.17, 147.34, 4.93, 0.92),  # Table 3 has a MAPE of 4.92
    ("pidann1", "training", 32_200.40, 179.44, 139.23, 4.51, 0.94),
    ("pidann1", "test", 32_446.62, 180.13, 141.65, 4.86, 0.93),
    ("pidann2", "training", 30_623.68, 175.00, 135.52, 4.34, 0.94),
    ("pidann2", "test", 32_755.01, 180.98, 139.87, 4.72, 0.93),
    ("cnn", "held out", 27_516.61, 165.88, 134.92, 5.57, 0.35),
    ("lstm", "held out", 21_099.63, 145.25, 115.94, 4.85, 0.50),
    ("mlp", "held out", 26_504.26, 162.80, 134.37, 5.69, 0.38),
    ("svr", "held out", 17_180.08, 131.07, 108.26, 4.48, 0.60),
    ("forest", "held out", 26_777.62, 163.63, 136.33, 5.72, 0.37),
    ("dann", "held out", 5_449.87, 73.82, 60.72, 2.55, 0.87),
    ("pidann1", "held out", 4_351.05, 65.96, 53.43, 2.27, 0.90),
    ("pidann2", "held out", 3_438.58, 58.64, 46.61, 2.02, 0.92),
)
JACKING_DISCRIMINATOR = _table(["model"], ["accuracy_percent"], ("no_adversary", 63.77), ("dann", 46.86))
