"""From measurements to limit surfaces: pushes, surface scans, and the model that is learnt from them."""
