"""The rules that hold a reply to the numbers, the signs and the verdicts in the receipts."""
