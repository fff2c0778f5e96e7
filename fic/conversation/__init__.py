"""Views, simulated users and the turn loop."""
