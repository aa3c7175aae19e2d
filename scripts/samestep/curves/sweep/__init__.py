"""Many runs at one position: a ranking, an ablation, and a report on both."""
