"""From passages to claims, and the rule that a claim needs a position that both runs share."""
