"""What a movement shows beyond its angles. Each analysis is a folder; `registry.py` finds them."""
