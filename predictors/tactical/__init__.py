"""`tactical`, the default predictor."""
