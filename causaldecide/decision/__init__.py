"""Costs, the decision boundary, rankers and allocation. Nothing here knows of learners or R."""
