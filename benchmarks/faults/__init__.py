"""How often `diagnose` names a fault that was planted in a real, small training."""
