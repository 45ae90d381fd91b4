"""Human-likeness."""
