"""How well batches mix: kBET, which compares each neighbourhood's batch shares with the whole's, and its companions."""
