"""From checkpoints to bundles, and from bundles to doors."""
