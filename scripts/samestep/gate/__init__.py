"""The Stop hook's rules: claims in text, checked against receipts. Standard library, Python 3.9."""
