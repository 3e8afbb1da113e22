"""Cross-fitted outcome and propensity models, and the scores made from them."""
