from crimedynamics.algorithms.core.methods.markov.spatial_markov import spatial_markov
from support.spread_trials import CASES, incidents, markov_trials, monthly_panel


def main():
    yield from markov_trials(spatial_markov)
    scores = {case: spatial_markov(monthly_panel(*incidents(case))[0], 0, None).scores for case in CASES}
    results = (f"{case} {found.model.mean():.3f} ({found.own_share.mean():.3f})" for case, found in scores.items())
    yield "Use", "Brier score of `p_next` on held-out months (and of each cell's own past share)", "; ".join(results)
