"""From faces to decisions: attempts, proofs of presence, policy and cards."""
