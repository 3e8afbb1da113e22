"""The file format of saved analyses and exported models. docs/saving.md describes it."""
