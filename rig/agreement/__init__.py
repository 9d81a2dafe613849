"""How well measurements agree with a reference, and with themselves."""
