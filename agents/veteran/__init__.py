"""Two baselines for learned bots: `veteran`, which keeps a written drill, and `spliced` logged tracks."""
