"""How well beliefs place hidden opponents in held-out professional matches."""

from figure import LOGS, MAPS, Figure
from markup import estimate, number, table

from fogstrike.evaluation import score_beliefs
from fogstrike.training import load_dataset

MODELS = ("uniform", "hsmm", "pf", "clock", "tactical")
KEPT = ("pae", "pae_interval", "nll", "coverage_50", "coverage_90")


def scores(dataset, models, senses, control):
    """Each model's scores, and its paired difference in PAE from the `control`."""
    found = score_beliefs(dataset.map, dataset.test, list(models), dataset.train, senses).to_dict()
    rows = {
        model: {key: found["models"][model]["mean"][key] for key in KEPT}
        | {side: found["models"][model][side]["pae"] for side in ("t", "ct")}
        | {"difference": found["differences"][model].get(control)}
        for model in models
    }
    return {"rounds": found["rounds"], "matches": found["matches"], "control": control, "models": rows}


def measure_beliefs(folder, *, maps=MAPS, models=MODELS, listening=("tactical", "tactical(adapt=true)")):
    datasets = {name: load_dataset(name) for name in maps}
    return {
        "sight": {name: scores(dataset, models, "sight", "clock") for name, dataset in datasets.items()},
        "all": {maps[0]: scores(datasets[maps[0]], listening, "all", "tactical")},
    }


def show_scores(by_map):
    rows = [
        [f"{name}: {found['rounds']} rounds of {found['matches']} matches" if index == 0 else ""]
        + [f"`{model}`", number(own["t"], ".0f"), number(own["ct"], ".0f"), estimate(own, "pae", ".0f")]
        + [estimate(own["difference"], "pae", "+.0f") if own["difference"] else ""]
        + [number(own["nll"], ".2f"), number(own["coverage_50"]), number(own["coverage_90"])]
        for name, found in by_map.items()
        for index, (model, own) in enumerate(found["models"].items())
    ]
    control = next(iter(by_map.values()))["control"]
    header = ["Test set", "Model", "PAE T", "PAE CT", "Mean PAE", f"Minus `{control}`"]
    return table([*header, "NLL", "50% coverage", "90% coverage"], rows)


def headlines(result):
    sight, hearing = (
        {model: f"{own['pae']:,.0f}" for model, own in result[senses]["dust2"]["models"].items()}
        for senses in ("sight", "all")
    )
    text = (
        f"`tactical` {sight['tactical']}, or {hearing['tactical']} with sound; the clock alone "
        f"{sight['clock']}; Hladky's HSMM {sight['hsmm']}"
    )
    return [("Error in placing opponents, in world units walked", text)]


FIGURES = [
    Figure(
        "beliefs",
        (*LOGS, "measures/beliefs", "beliefs"),
        measure_beliefs,
        {
            "beliefs": lambda result: show_scores(result["sight"]),
            "adapting": lambda result: show_scores(result["all"]),
        },
        headlines,
    )
]
